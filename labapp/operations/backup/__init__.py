"""The database as JSON lines, which read the same from SQLite and from PostgreSQL. This is a released format.

The first line has `migrations`, each as [app, name]. Each later one has a `table`, its `columns` and some `rows`.
The last has `total_rows`.
"""
