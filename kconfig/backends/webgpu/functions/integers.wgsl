// Integer ops of 32 bits. MLIR leaves a division by zero and a shift by the width undefined, but a
// select may discard the result. WGSL refuses either in a constant, so they happen in functions.
// They give what numpy gives.

fn quotient(a: i32, b: i32) -> i32 { return select(a / b, 0i, b == 0i); }

// Vulkan leaves the remainder of a negative number undefined.
fn remainder(a: i32, b: i32) -> i32 { return select(a - a / b * b, 0i, b == 0i); }

fn floor_quotient(a: i32, b: i32) -> i32 {
  return quotient(a, b) - i32((remainder(a, b) != 0i) & ((a ^ b) < 0i));
}

fn ceiling_quotient(a: i32, b: i32) -> i32 {
  return floor_quotient(a, b) + i32(remainder(a, b) != 0i);
}

fn unsigned_quotient(a: i32, b: i32) -> i32 { return select(i32(u32(a) / u32(b)), 0i, b == 0i); }

fn unsigned_remainder(a: i32, b: i32) -> i32 { return i32(u32(a) % u32(b)); }

fn shift_left(a: i32, n: i32) -> i32 { return select(a << u32(n), 0i, u32(n) > 31u); }

fn shift_right(a: i32, n: i32) -> i32 { return a >> min(u32(n), 31u); }

fn unsigned_shift_right(a: i32, n: i32) -> i32 {
  return select(i32(u32(a) >> u32(n)), 0i, u32(n) > 31u);
}
