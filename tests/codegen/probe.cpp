// Instantiates the hot loops for test_hot_loops.py, which finds each kernel through its `probe_` function.

#include "kinegraph/kernels/float/aggregation.hpp"
#include "kinegraph/kernels/float/combine_rows.hpp"
#include "kinegraph/kernels/float/gaussian.hpp"
#include "kinegraph/kernels/float/softmax.hpp"
#include "kinegraph/kernels/integer/int16_gemm.hpp"
#include "kinegraph/kernels/integer/int8_gemm.hpp"
#include "kinegraph/kernels/integer/pixels.hpp"

// NOLINTBEGIN(google-build-using-namespace, misc-use-internal-linkage)
using namespace kinegraph;
using namespace kinegraph::kernels;

/// Operands that the compiler knows nothing about, so it cannot specialise a kernel.
struct Operands {
  Context& context;
  const Activation<float>& x;
  const Activation<float>& y;
  Matrix<float> a, b, c;
  GemmOutputOptions<float> options;
  PrefetchRange prefetch_range;
  const QuantisedRow* rows;
  QuantisedPanel panel;
  const Int8Weights& weights;
  const Aggregation<float>& aggregation;
  Matrix<const std::uint8_t> pixels;
  Index count;
};

extern "C" {

void probe_fp32_tile(const Operands& o) {
  multiply_panel<float>(o.a, o.b.data, o.c, o.options, o.prefetch_range);
}

void probe_int16_tile(const Operands& o) {
  multiply_integer_panel<IntegerKernel::int16>(o.rows, o.panel, o.c, o.options, o.prefetch_range);
}

void probe_int8_tile(const Operands& o) {
  multiply_integer_panel<IntegerKernel::int8>(o.rows, o.panel, o.c, o.options, o.prefetch_range);
}

void probe_combine_rows(const Operands& o) {
  combine_rows<14>(o.a, o.b, o.c, o.options.add, o.options.epilogue);
}

void probe_aggregation(const Operands& o) { o.aggregation.apply(o.context, o.x, o.y, o.options.epilogue); }

void probe_int8_convolution(const Operands& o) {
  convolve_int8(o.context, o.x, o.weights, o.count, o.y, o.options.epilogue);
}

void probe_relu(const Operands& o) {
  for_each_value(o.context, o.x,
                 [&](Row row, auto c) { o.y(row, c) = mask_if_positive(o.x(row, c), o.y(row, c)); });
}

void probe_maximum(const Operands& o) {
  for_each_element<float>(o.count, [x = o.a.data, y = o.b.data, z = o.c.data](auto i) {
    at(z, i) = maximum(at(x, i), at(y, i));
  });
}

void probe_normal_cdf(const Operands& o) {
  for_each_element<float>(o.count, [x = o.a.data](auto i) { at(x, i) = compute_normal_cdf(at(x, i)); });
}

float probe_softmax(const Operands& o) { return softmax_row(o.a.data, o.count); }

double probe_pixels(const Operands& o) { return sum_absolute_laplacian(o.pixels); }
}
// NOLINTEND(google-build-using-namespace, misc-use-internal-linkage)
