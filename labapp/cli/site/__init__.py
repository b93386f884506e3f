"""`./lab up`: the site's folder, its programs, and the supervisor that runs them."""
