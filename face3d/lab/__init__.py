"""Work on a lab's folders: measuring them, evaluating against them, and learning from them."""
