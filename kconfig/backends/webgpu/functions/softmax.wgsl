// An online softmax in which every value is finite. A score is held as a quarter of itself. That
// leaves room for two marks beyond all scores, and no difference of two such values overflows.

// A quarter of the lowest f32, where a row's maximum starts.
const LOWEST_SCORE = -0x1.fffffep125f;

// The mark of a score that gets no weight.
const HIDDEN_SCORE = -0x1p127f;

// The mark of a NaN or of plus infinity, either of which makes its row NaN.
const INVALID_SCORE = 0x1.8p126f;

fn is_minus_infinity(x: f32) -> bool { return bitcast<u32>(x) == (SIGN_BIT | INFINITY_BITS); }

fn score_of(x: f32, is_seen: bool) -> f32 {
  let mark = select(INVALID_SCORE, HIDDEN_SCORE, is_minus_infinity(x));
  return select(mark, select(HIDDEN_SCORE, 0.25 * x, is_seen), is_finite(x));
}

fn masked_score(x: f32, mask: f32) -> f32 {
  let is_hidden = is_minus_infinity(mask);
  return score_of(x + select(mask, 0.0, is_hidden), !is_hidden);
}

// The factor is 4 / ln(2). At the bound, the weight is zero in f32.
fn weight_of(score: f32, peak: f32) -> f32 { return exp2(max(score - peak, -32.0) * 5.77078016); }

// The largest score has a weight of 1, so a total is 0 only where all scores are hidden.
fn row_scale(peak: f32, total: f32) -> f32 {
  return nan_if(peak == INVALID_SCORE, 1.0 / max(total, 0.5));
}
