"""The sets of landmarks that the image methods define."""

from face3d.core.names import both_sides

M7 = (*both_sides("exocanthion", "endocanthion"), "pronasale", *both_sides("cheilion"))
#: The study's 17 points, less the eyes' centres, which follow from their corners.
M17 = (*M7, *both_sides("brow_inner", "brow_outer", "subalare"), "labiale_superius", "labiale_inferius")
#: For the statistical shape models, whose papers outline the brows, eyes, nose and mouth.
FEATURES = (
    *M17,
    *("sellion", "subnasale"),
    *both_sides("brow_mid", "palpebrale_superius", "palpebrale_inferius", "alare"),
)
