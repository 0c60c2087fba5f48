"""The records that every stage shares."""
