"""What goes through IREE: its compiler, and an emulator for the code that it builds."""
