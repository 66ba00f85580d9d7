"""Reading and writing pictures and layer stacks."""
