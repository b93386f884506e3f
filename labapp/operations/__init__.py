"""What the site's administrator needs: its health, backups, retention, and the deletion of a student."""
