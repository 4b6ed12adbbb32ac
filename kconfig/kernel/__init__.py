"""What one launch computes, as plain values."""
