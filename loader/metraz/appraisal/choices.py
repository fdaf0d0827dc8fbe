"""What a user may choose from, alike on the command line and in the workbench.

It imports nothing, since `metraz --help` reads it.
"""

KINDS = ("house", "flat", "plot")
MARKETS = ("secondary", "primary")
RIGHTS = ("ownership", "perpetual_usufruct")
ROOFS = ("flat", "gable", "hipped")
PERIODS = ("month", "quarter", "half", "year")
# In place of a market or a right.
ANY = "any"

# The least and the most.
ROOMS_RANGE = (1, 50)
FLOOR_RANGE = (-5, 60)
COMPARABLES_RANGE = (1, 1000)

# Of a market's analysis.
USUAL_PERIOD = "quarter"
USUAL_RADIUS_M = 1000
