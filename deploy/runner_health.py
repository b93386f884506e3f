"""Exits 0 if the stack's runner is alive and takes jobs. It runs often, so it does not load Django."""

import os
import sys

import psycopg

QUERY = "select 1 from runs_heartbeat where alive_until > now() and preparing = ''"

with psycopg.connect(os.environ["DATABASE_URL"], connect_timeout=5) as connection:
    sys.exit(0 if connection.execute(QUERY).fetchone() else "The runner is starting, or has stopped beating.")
