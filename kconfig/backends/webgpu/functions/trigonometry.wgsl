// WGSL promises sin and cos only between -pi and pi, and there only to 11 bits. It allows atan an
// error of 4096 units in the last place.

const HALF_PI = 1.57079633;

// The 96 bits of 2 / pi that start at a place up to 159; the binary point is before place 32.
fn two_over_pi(place: u32) -> vec3<u32> {
  var words = vec4(0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u);
  words = select(words, vec4(words.yzw, 0xf534ddc0u), place >= 32u);
  words = select(words, vec4(words.yzw, 0xdb629599u), place >= 64u);
  words = select(words, vec4(words.yzw, 0x3c439041u), place >= 96u);
  words = select(words, vec4(words.yzw, 0xfe5163abu), place >= 128u);
  return (words.xyz << vec3(place % 32u)) | ((words.yzw >> vec3(1u)) >> vec3(31u - place % 32u));
}

// Payne and Hanek's reduction: |x| in quarter turns, modulo 4, with 62 bits after the point. The
// bits of 2 / pi that are skipped add only whole turns. For |x| >= 1/2.
fn quarter_turns(x: f32) -> vec2<u32> {
  let m = significand_of(x);
  let bits = two_over_pi(u32(max(exponent_of(x) + 30i, 0i)));
  return wide_add(vec2(full_product(m, bits.z).y, m * bits.x), full_product(m, bits.y));
}

// Taylor's series, on what is left after the nearest number of quarter turns.
fn sine_and_cosine(x: f32) -> vec2<f32> {
  let turns = quarter_turns(x);
  let is_small = abs(x) < 0.5;
  let quadrant = select((turns.y + 0x20000000u) >> 30u, 0u, is_small);
  let rest = wide_shift_left(turns, 2u);
  let size = wide_magnitude(rest);
  let reduced = (f32(size.y) + f32(size.x) * 0x1p-32) * (HALF_PI * 0x1p-32);
  let r = select(negate_if(wide_has_sign(rest), reduced), abs(x), is_small);
  let q = r * r;
  let s = r * (1.0 - q * (1.0 / 6.0 - q * (1.0 / 120.0 - q * (1.0 / 5040.0 - q / 362880.0))));
  let c = 1.0 - q * (0.5 - q * (1.0 / 24.0 - q * (1.0 / 720.0 - q / 40320.0)));
  let is_odd = (quadrant & 1u) != 0u;
  return vec2(
    nan_if(!is_finite(x), negate_if((quadrant >= 2u) != has_sign(x), select(s, c, is_odd))),
    nan_if(!is_finite(x), negate_if((quadrant >= 2u) != is_odd, select(c, s, is_odd))),
  );
}

fn tangent(x: f32) -> f32 {
  let both = sine_and_cosine(x);
  return divide(both.x, both.y);
}

// C's atan2. Symmetries bring the slope below tan(pi / 8), where Taylor's series is short.
fn angle(y: f32, x: f32) -> f32 {
  let small = min(size_bits(x), size_bits(y));
  let large = max(size_bits(x), size_bits(y));
  let ratio = select(divide(from_bits(small), from_bits(large)), 1.0, small == large);
  let slope = select(ratio, 0.0, is_zero(from_bits(small)));
  let is_turned = slope > 0.41421356;
  let t = select(slope, (slope - 1.0) / (slope + 1.0), is_turned);
  let q = t * t;
  let high = 1.0 / 9.0 - q * (1.0 / 11.0 - q * (1.0 / 13.0 - q / 15.0));
  let series = t * (1.0 - q * (1.0 / 3.0 - q * (0.2 - q * (1.0 / 7.0 - q * high))));
  let octant = select(series, series + 0.5 * HALF_PI, is_turned);
  let quadrant = select(octant, HALF_PI - octant, size_bits(y) > size_bits(x));
  let size = select(quadrant, 2.0 * HALF_PI - quadrant, has_sign(x));
  return nan_if(unordered(x, y), copy_sign(size, y));
}

// The cosine of the angle whose sine is x.
fn other_leg(x: f32) -> f32 { return square_root((1.0 - x) * (1.0 + x)); }
