"""The lab format, and the labs that ship."""
