// Bessel functions, and Airy's, which is one of order 1/3.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "kernels/elementwise/special.h"

namespace taper::kernels::element {
namespace {

using std::numbers::pi;

// From term k - 1 to term k of Hankel's expansions for a large x.
double hankel_ratio(double x, double order, int k) {
  return (4 * order * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
}

double airy_series(double x) {
  double even = 1 / (std::cbrt(9) * std::tgamma(2. / 3));
  double odd = -x / (std::cbrt(3) * std::tgamma(1. / 3));
  double sum = 0;
  for (int k = 3; k < 120; k += 3) {
    sum += even + odd;
    even *= x * x * x / (k * (k - 1));
    odd *= x * x * x / (k * (k + 1));
  }
  return sum;
}

}  // namespace

double bessel_j(double x, double order) { return order == 0 ? j0(x) : j1(x); }
double bessel_y(double x, double order) { return order == 0 ? y0(x) : y1(x); }

double scaled_bessel_i(double x, double order) {
  const double size = std::fabs(x);
  const bool large = size > 25;
  double term = large ? 1 / std::sqrt(2 * pi * size) : std::exp(-size) * std::pow(size / 2, order);
  double sum = term;
  for (int k = 1; std::fabs(term) > 1e-17 * sum; ++k) {
    term *= large ? -hankel_ratio(size, order, k) : size * size / (4 * k * (k + order));
    sum += term;
  }
  return order == 0 ? sum : std::copysign(sum, x);
}

// The integral of exp(x - x cosh t) cosh(order t) over t > 0. The trapezoidal rule converges geometrically.
double scaled_bessel_k(double x, double order) {
  if (!(x > 0)) return x == 0 ? INFINITY : NAN;
  if (std::isinf(x)) return 0;
  const double step = std::min(0.25, 0.5 / std::sqrt(x));
  double sum = 0.5;
  // The hyperbolic functions of t / 2, and exp(order t), go from step to step by their addition rules.
  const double sine_step = std::sinh(step / 2);
  const double cosine_step = std::sqrt(1 + sine_step * sine_step);
  const double growth_step = std::exp(order * step);
  for (double term = 1, sine = 0, cosine = 1, growth = 1; term > 1e-17 * sum; sum += term) {
    cosine = std::exchange(sine, sine * cosine_step + cosine * sine_step) * sine_step + cosine * cosine_step;
    growth *= growth_step;
    const double decay = std::exp(-x * sine * sine * 2);
    term = decay == 0 ? 0 : decay * (growth + 1 / growth) / 2;
  }
  return sum * step;
}

double airy_ai(double x) {
  if (!std::isfinite(x)) return NAN;
  // At -7, the series loses as many digits to cancellation as the asymptotic one lacks.
  if (x > -7 && x < 2) return airy_series(x);
  const double zeta = 2 * std::pow(std::fabs(x), 1.5) / 3;
  if (x > 0) return std::sqrt(x / 3) / pi * std::exp(-zeta) * scaled_bessel_k(zeta, 1. / 3);
  double sum = 0;
  double term = 1;
  double cosine = std::cos(zeta - pi / 4);
  double sine = std::sin(zeta - pi / 4);
  for (int k = 1; k < 24; ++k) {
    sum += term * cosine;
    term *= hankel_ratio(zeta, 1. / 3, k);
    cosine = -std::exchange(sine, cosine);  // a quarter turn
  }
  return sum / std::sqrt(pi * std::sqrt(-x));
}

}  // namespace taper::kernels::element
