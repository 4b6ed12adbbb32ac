"""What runs with numpy and IREE's runtime alone. A tuning bundle carries a copy of it."""
