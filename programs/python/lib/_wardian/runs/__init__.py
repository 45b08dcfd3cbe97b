"""`lang="py"`: each run is a process that loads the variables of the last, runs its script, and stores them again.

What is stored outlives this build, and calls back into this package and `wardian` by name. So no class that it holds,
and no function named `load_*` or `fill_*`, may be moved, renamed or given other parameters.
"""
