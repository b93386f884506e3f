"""The kinds of sandbox. Nothing is imported here, since jails and guests load single modules of this package."""
