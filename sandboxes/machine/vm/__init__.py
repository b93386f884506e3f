"""What virtual machines are made of: their kernel and disk, their first process, and the jail that QEMU runs in."""
