"""Pure functions from evidence to a finding. None means that the evidence does not show it."""
