// Roots, exponentials, logarithms and what is built from them. The built-in functions leave their
// result open outside their domain, and near a zero of the result they promise only an absolute
// error.

const LN_TWO = 0.69314718;

fn square_root(x: f32) -> f32 {
  return nan_if(is_negative(x), select(sqrt(x), x, !is_finite(x) | (size_bits(x) == 0u)));
}

fn reciprocal_root(x: f32) -> f32 {
  let size = infinity_if(is_zero(x), select(inverseSqrt(x), 0.0, is_infinite(x)));
  return nan_if(is_negative(x) | is_nan(x), copy_sign(size, x));
}

// One step of Newton's method restores the digits that the logarithm loses.
fn cube_root(x: f32) -> f32 {
  let guess = exp2(log2(abs(x)) / 3.0);
  let size = guess + (abs(x) / (guess * guess) - guess) / 3.0;
  return select(copy_sign(size, x), x, is_zero(x) | !is_finite(x));
}

// Below -150 the result rounds to zero, and from 128 on it overflows.
fn binary_exponential(x: f32) -> f32 {
  return nan_if(is_nan(x), infinity_if(x >= 128.0, exp2(clamp(x, -151.0, 128.0))));
}

// These bounds are those of binary_exponential, times ln(2).
fn exponential(x: f32) -> f32 {
  return nan_if(is_nan(x), infinity_if(x > 88.72283, exp(clamp(x, -105.0, 88.72283))));
}

// Near 0, Taylor's series keeps the digits that the subtraction would cancel.
fn exp_minus_one(x: f32) -> f32 {
  let high = 1.0 / 24.0 + x * (1.0 / 120.0 + x * (1.0 / 720.0 + x * (1.0 / 5040.0)));
  let series = x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * high)));
  return select(exponential(x) - 1.0, series, is_finite(x) & (abs(x) < 0.375));
}

// log(1 + x) for |x| < 1/4, by the series of 2 atanh(x / (2 + x)).
fn log_series(x: f32) -> f32 {
  let ratio = 2.0 / (2.0 + x);
  let square = 0.25 * (x * ratio) * (x * ratio);
  return x * (ratio * (1.0 + square * (1.0 / 3.0 + square * (0.2 + square * (1.0 / 7.0)))));
}

// The logarithm to the base whose logarithm of 2 is `unit`. A subnormal is its bits times 2^-149.
fn logarithm(x: f32, unit: f32) -> f32 {
  let binary = log2(select(x, f32(size_bits(x)), is_zero(x))) - select(0.0, 149.0, is_zero(x));
  let plain = select(binary * unit, log_series(x - 1.0) * (unit / LN_TWO), abs(x - 1.0) < 0.25);
  let is_pole = size_bits(x) == 0u;
  let limited = negate_if(is_pole, infinity_if(is_pole | is_infinite(x), plain));
  return nan_if((has_sign(x) & !is_pole) | is_nan(x), limited);
}

fn log_one_plus(x: f32) -> f32 {
  return select(logarithm(1.0 + x, LN_TWO), log_series(x), is_finite(x) & (abs(x) < 0.25));
}

// C's pow. The built-in one takes only a positive base, and loses digits of a square or a cube.
fn signed_power(x: f32, y: f32, is_odd: bool) -> f32 {
  if (is_zero(y) | (bitcast<u32>(x) == bitcast<u32>(1.0f))) { return 1.0; }
  if (unordered(x, y)) { return from_bits(NAN_BITS); }
  if (y == 1.0) { return x; }
  if ((y == 2.0) | (y == 3.0)) { return x * x * select(1.0, x, y == 3.0); }
  // Past 1e30, an exponent takes every base but 1 out of range.
  var size = binary_exponential(clamp(y, -1e30, 1e30) * logarithm(magnitude(x), 1.0));
  if (is_zero(x) | is_infinite(x)) {
    size = infinity_if(is_zero(x) == has_sign(y), 0.0);
  } else if (has_sign(x) & is_finite(y) & (floor(y) != y)) {
    return from_bits(NAN_BITS);
  }
  return negate_if(has_sign(x) & is_odd, size);
}

fn power(x: f32, y: f32) -> f32 {
  return signed_power(x, y, is_finite(y) & (fract(0.5 * abs(y)) == 0.5));
}

// Past 10 the result is 1 in f32.
fn hyperbolic_tangent(x: f32) -> f32 {
  let grown = exp_minus_one(2.0 * min(abs(x), 10.0));
  return nan_if(is_nan(x), copy_sign(select(grown / (grown + 2.0), 1.0, abs(x) >= 10.0), x));
}

// exp(|x|) overflows a little sooner than its half, so near the end the argument is halved.
fn hyperbolic_cosine(x: f32) -> f32 {
  let is_large = abs(x) > 80.0;
  let grown = exp(select(abs(x), 0.5 * abs(x), is_large));
  let size = select(0.5 * grown + 0.5 / grown, times_power_of_two(grown, -1i) * grown, is_large);
  return nan_if(is_nan(x), infinity_if(abs(x) > 89.41598, size));
}

// Past 10 it equals the cosine in f32.
fn hyperbolic_sine(x: f32) -> f32 {
  let grown = exp_minus_one(min(abs(x), 10.0));
  let size = select(0.5 * (grown + grown / (grown + 1.0)), hyperbolic_cosine(x), abs(x) > 10.0);
  return nan_if(is_nan(x), copy_sign(size, x));
}

// Past 1e4 the 1 beside the square has no effect, and the square would soon overflow.
fn area_sine(x: f32) -> f32 {
  let near = min(abs(x), 1e4);
  let small = log_one_plus(near + near * near / (1.0 + sqrt(1.0 + near * near)));
  let size = select(small, logarithm(magnitude(x), LN_TWO) + LN_TWO, abs(x) > 1e4);
  return nan_if(is_nan(x), copy_sign(size, x));
}

fn area_cosine(x: f32) -> f32 {
  let excess = min(x, 1e4) - 1.0;
  let small = log_one_plus(excess + sqrt(excess * (excess + 2.0)));
  return nan_if(is_nan(x) | (x < 1.0), select(small, logarithm(x, LN_TWO) + LN_TWO, x > 1e4));
}

fn area_tangent(x: f32) -> f32 {
  let size = 0.5 * log_one_plus(2.0 * abs(x) / (1.0 - abs(x)));
  return nan_if(is_nan(x) | (abs(x) > 1.0), copy_sign(infinity_if(abs(x) == 1.0, size), x));
}

// erfc(|x|) to a relative 1.2e-7, by the Chebyshev fit in Numerical Recipes, section 6.2. Past 11
// it is zero in f32.
fn erf_tail(x: f32) -> f32 {
  let z = min(abs(x), 11.0);
  let t = 2.0 / (2.0 + z);
  let high = -1.13520398 + t * (1.48851587 + t * (-0.82215223 + t * 0.17087277));
  let middle = 0.09678418 + t * (-0.18628806 + t * (0.27886807 + t * high));
  return t * exp(-1.26551223 + t * (1.00002368 + t * (0.37409196 + t * middle)) - z * z);
}

// Near 0, Taylor's series keeps the digits that the subtraction would cancel.
fn error_function(x: f32) -> f32 {
  let square = x * x;
  let high = -1.0 / 42.0 + square * (1.0 / 216.0 - square * (1.0 / 1320.0));
  let series = x * (1.12837917 * (1.0 + square * (-1.0 / 3.0 + square * (0.1 + square * high))));
  return nan_if(is_nan(x), copy_sign(select(1.0 - erf_tail(x), series, abs(x) < 0.5), x));
}

fn error_complement(x: f32) -> f32 {
  let tail = erf_tail(x);
  return nan_if(is_nan(x), select(tail, 2.0 - tail, has_sign(x)));
}
