"""The make-believe host and internet that is built for one run."""
