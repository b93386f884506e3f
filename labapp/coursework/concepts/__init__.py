"""What a class gets right at the first try, by concept."""
