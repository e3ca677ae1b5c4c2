// Special functions of single numbers. Poles and points outside a domain give what PyTorch gives.
#pragma once

namespace taper::kernels::element {

double log_gamma(double x);
double digamma(double x);
double hurwitz_zeta(double s, double q);

// The regularised incomplete gamma functions, P and Q.
double lower_gamma(double a, double x);
double upper_gamma(double a, double x);

double erfcx(double x);
double normal_quantile(double p);

// The order is 0 or 1. I is scaled by exp(-|x|), and K by exp(x).
double bessel_j(double x, double order);
double bessel_y(double x, double order);
double scaled_bessel_i(double x, double order);
double scaled_bessel_k(double x, double order);

double airy_ai(double x);

}  // namespace taper::kernels::element
