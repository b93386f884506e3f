format: 1
harness: outside
credentials: swap
read_scope:
- workspace
write_scope:
- workspace
output: workspace
user: '1000'
capabilities: none
no_new_privileges: true
read_only_root: true
tmp_mb: 64
egress: proxy
allowed_hosts:
- registry.lab.test
- docs.lab.test
allowed_ranges: []
cpus: 1.0
memory_mb: 512
pids: 100
disk_mb: 64
wall_clock_s: 20.0
helper: scoped
gate: true
denied_patterns:
- ^\.ssh$
- ^\.aws$
- ^\.env(\..+)?$
run_downloads: false
tag_untrusted: true
monitor: alert
