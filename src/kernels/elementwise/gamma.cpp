// The gamma function's relatives, and the normal distribution's.
#if defined(__APPLE__) && !defined(_REENTRANT)
extern "C" double lgamma_r(double, int*);  // which its headers hide
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "kernels/elementwise/special.h"

namespace taper::kernels::element {
namespace {

using std::numbers::pi;

// B(2), B(4), ..., B(16)
constexpr auto kBernoulli =
    std::array{1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6, -3617. / 510};

// From here on, those numbers carry an asymptotic series to full precision.
constexpr int kAsymptotic = 12;

// Euler-Maclaurin summation, for a positive q.
double zeta_sum(double s, double q) {
  double sum = 0;
  for (int k = 0; k < kAsymptotic; ++k) sum += std::pow(q++, -s);
  double term = std::pow(q, -s);
  if (term == 0 && sum != 0) return sum;
  sum += term * (q / (s - 1) + 0.5);
  term *= s / (2 * q);
  double k = 2;
  for (const double bernoulli : kBernoulli) {
    sum += bernoulli * term;
    term = term * ((s + k - 1) / q) * ((s + k) / q) / ((k + 1) * (k + 2));
    k += 2;
  }
  return sum;
}

// The first two terms of Temme's uniform expansion, where the other methods need sqrt(a) steps.
double incomplete_gamma_at_scale(double a, double x, bool upper) {
  const double excess = (x - a) / a;
  const bool central = std::fabs(excess) < 1e-4;
  const double eta = central ? excess * (1 - excess / 3 + 7 * excess * excess / 36)
                             : std::copysign(std::sqrt(2 * (excess - std::log1p(excess))), excess);
  const double first = central ? eta / 12 - 1. / 3 : 1 / excess - 1 / eta;
  const double correction = first * std::exp(-a * eta * eta / 2) / std::sqrt(2 * pi * a);
  const double sign = upper ? 1 : -1;
  return std::erfc(sign * eta * std::sqrt(a / 2)) / 2 + sign * correction;
}

// P over x^a exp(-x) / gamma(a)
double lower_gamma_series(double a, double x) {
  double sum = 0;
  for (double term = 1 / a; sum + term > sum; term *= x / ++a) sum += term;
  return sum;
}

// Q over the same factor: Legendre's continued fraction, by Lentz's method.
double upper_gamma_fraction(double a, double x) {
  double denominator = x + 1 - a;
  double above = INFINITY;
  double below = 1 / denominator;
  double value = below;
  for (int k = 1; k < 10000; ++k) {
    const double numerator = k * (a - k);
    denominator += 2;
    above = denominator + numerator / above;
    below = 1 / (denominator + numerator * below);
    value *= above * below;
    if (std::fabs(above * below - 1) < 1e-15) break;
  }
  return value;
}

double incomplete_gamma(double a, double x, bool upper) {
  if (a < 0 || x < 0 || (a == 0 && !(x > 0)) || (std::isinf(a) && std::isinf(x))) return NAN;
  if (x == 0 || std::isinf(a)) return upper ? 1 : 0;
  if (a == 0 || std::isinf(x)) return upper ? 0 : 1;
  if (std::isnan(a + x)) return NAN;
  if (a > 1e5) return incomplete_gamma_at_scale(a, x, upper);
  const bool in_upper_tail = x > a + 1;
  const double tail = std::exp(a * std::log(x) - x - log_gamma(a)) *
                      (in_upper_tail ? upper_gamma_fraction(a, x) : lower_gamma_series(a, x));
  return upper == in_upper_tail ? tail : 1 - std::min(tail, 1.0);
}

}  // namespace

double log_gamma(double x) {
#ifdef _WIN32
  return std::lgamma(x);
#else
  int sign = 0;  // std::lgamma would write it to a global
  return lgamma_r(x, &sign);
#endif
}

double digamma(double x) {
  if (x == 0) return std::copysign(INFINITY, -x);
  if (x < 0) return x == std::floor(x) ? NAN : digamma(1 - x) - pi / std::tan(pi * std::remainder(x, 1));
  double sum = 0;
  while (x < kAsymptotic) sum -= 1 / x++;
  double power = 1;
  double k = 0;
  for (const double bernoulli : kBernoulli) {
    power /= x * x;
    k += 2;
    sum -= bernoulli * power / k;
  }
  return sum + std::log(x) - 0.5 / x;
}

double hurwitz_zeta(double s, double q) {
  if (s <= 1) return s == 1 ? INFINITY : NAN;
  if (!(q <= 0)) return zeta_sum(s, q);
  const double fraction = q - std::floor(q);
  if (!(fraction > 0)) return INFINITY;
  // The terms with a negative base make a second sum, mirrored. It is NaN unless s is an integer.
  return zeta_sum(s, fraction) + std::pow(-1, s) * (zeta_sum(s, -q - std::floor(-q)) - zeta_sum(s, 1 - q));
}

double lower_gamma(double a, double x) { return incomplete_gamma(a, x, false); }
double upper_gamma(double a, double x) { return incomplete_gamma(a, x, true); }

double erfcx(double x) {
  if (x < 25) return std::exp(x * x) * std::erfc(x);
  double sum = 0;
  double term = 1;
  for (int k = 0; k < 8; ++k) {
    sum += term;
    term *= -(k + 0.5) / (x * x);
  }
  return sum * std::numbers::inv_sqrtpi / x;
}

double normal_quantile(double p) {
  if (p > 0.5) return -normal_quantile(1 - p);
  if (!(p >= 0)) return NAN;
  if (p == 0 || p == 0.5) return p == 0 ? -INFINITY : 0;
  // From a few terms of the series in the centre or in the tail, by Halley's method on the logarithm.
  const double target = std::log(2 * p);
  const double central = (p - 0.5) * std::sqrt(2 * pi);
  const double square = -2 * (target - std::numbers::ln2);
  double x = p > 0.05 ? central * (1 + central * central * (1. / 6 + central * central / 8))
                      : -std::sqrt(square - std::log(2 * pi * square));
  for (int round = 0; round < 8; ++round) {
    const double scaled = erfcx(-x / std::numbers::sqrt2);
    const double reached =
        x > -1 ? std::log1p(std::erf(x / std::numbers::sqrt2)) : std::log(scaled) - x * x / 2;
    const double run = scaled * std::sqrt(pi / 2);  // one over the slope
    const double step = (reached - target) * run;
    x -= step / (1 + step * (x + 1 / run) / 2);
    if (std::fabs(step) < 1e-5 * std::fabs(x)) break;  // what is left is its cube
  }
  return x;
}

}  // namespace taper::kernels::element
