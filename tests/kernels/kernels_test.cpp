// Each kernel against a reference loop in double, on random shapes, every instruction set and several
// threads.

#include <array>
#include <bit>
#include <limits>

#include "kinegraph/graph/adjacency.hpp"
#include "kinegraph/kernels/float/aggregation.hpp"
#include "kinegraph/kernels/float/convolution.hpp"
#include "kinegraph/kernels/float/softmax.hpp"
#include "kinegraph/kernels/integer/int8_gemm.hpp"
#include "support.hpp"

namespace {

template <class T>
constexpr double kTolerance = std::is_same_v<T, float> ? 1e-5 : 1e-13;

template <class T>
kernels::KernelWeights<T> prepare_weights(const kernels::Convolution<T>& convolution, const std::vector<T>& w,
                                          Index inputs, Index outputs, int threads) {
  auto weight =
      Parameter<T>::constant({outputs, inputs, std::ssize(w) / (inputs * outputs)}, Kind::weight, 0);
  std::ranges::copy(w, weight.data());
  kernels::KernelWeights<T> result;
  result.prepare({}, weight, inputs, convolution.get_plane_count(),
                 [&](T* g) { convolution.prepare(threads, w.data(), g); });
  return result;
}

template <class T>
void check_products(Index rows, Index depth, Index columns, int threads, Random& random) {
  INFO(rows, " x ", depth, " x ", columns, " on ", threads, " threads");
  Context context{threads};
  const auto a = make_random_values<T>(rows * depth, random),
             b = make_random_values<T>(depth * columns, random);
  const auto bias = make_random_values<T>(columns, random),
             initial = make_random_values<T>(rows * columns, random);
  const Matrix<const T> left{a.data(), rows, depth};
  const auto right = random.bernoulli(0.5) ? Matrix<const T>{b.data(), depth, columns}
                                           : Matrix<const T>{b.data(), columns, depth}.transposed();
  std::vector<double> product(rows * columns), weight_gradient(b.begin(), b.end());
  for (Index i = 0; i < rows * columns; ++i) {
    product[i] = static_cast<double>(initial[i]) + bias[i % columns];
    for (Index k = 0; k < depth; ++k) {
      product[i] += static_cast<double>(left(i / columns, k)) * right(k, i % columns);
      weight_gradient[k * columns + i % columns] += static_cast<double>(left(i / columns, k)) * initial[i];
    }
  }
  for_each_isa([&] {
    auto c = initial, w = b;
    kernels::gemm(context, left, right, Matrix<T>{c.data(), rows, columns}, {true, bias.data()});
    CHECK(compute_relative_error(c, product) < kTolerance<T>);
    kernels::accumulate_gemm_tn(context, left, {initial.data(), rows, columns},
                                Matrix<T>{w.data(), depth, columns});
    CHECK(compute_relative_error(w, weight_gradient) < kTolerance<T>);
  });
}

struct ConvolutionCase {
  std::vector<Index> lengths;
  Index joints, inputs, outputs, taps, stride;
  int threads;
};

template <class T>
void check_convolution(const ConvolutionCase& c, Random& random) {
  INFO("lengths ", join(c.lengths), ", ", c.inputs, " to ", c.outputs, ", ", c.taps, " taps, stride ",
       c.stride);
  Context context{c.threads};
  auto output_lengths = c.lengths;
  for (Index& length : output_lengths) length = ceil_div(length, c.stride);
  const auto x = random_input<T>(context, c.lengths, c.joints, c.inputs, random.fork(1));
  const auto dy = random_input<T>(context, output_lengths, c.joints, c.outputs, random.fork(2));
  const auto w = make_random_values<T>(c.outputs * c.inputs * c.taps, random);

  std::vector<double> y(dy.size()), dx(x.size()), dw(w.size());
  for (Index clip = 0; clip < x.clips.count(); ++clip) {
    for (Index step = 0; step < output_lengths[clip] * c.taps * c.joints; ++step) {
      const Index v = step % c.joints, k = step / c.joints % c.taps, t = step / c.joints / c.taps;
      const Index s = t * c.stride + k - c.taps / 2;
      if (s < 0 || s >= c.lengths[clip]) continue;
      const Index in = (x.clips[clip].begin + s) * c.joints + v,
                  out = (dy.clips[clip].begin + t) * c.joints + v;
      for (Index pair = 0; pair < c.outputs * c.inputs; ++pair) {
        const Index o = pair / c.inputs, i = pair % c.inputs;
        const double weight = w[pair * c.taps + k], output_gradient = dy(out, o);
        y[out * c.outputs + o] += weight * x(in, i);
        dx[in * c.inputs + i] += weight * output_gradient;
        dw[pair * c.taps + k] += output_gradient * x(in, i);
      }
    }
  }

  const kernels::Convolution<T> convolution(c.inputs, c.outputs, c.taps, c.stride);
  for_each_isa([&] {
    std::vector<T> actual_dw(w.size());
    const auto actual_y = context.make<T>(dy), actual_dx = context.zeros<T>(x);
    convolution.forward(context, prepare_weights(convolution, w, c.inputs, c.outputs, c.threads), x,
                        actual_y);
    convolution.backward(context, w.data(), x, dy, actual_dx, actual_dw.data());
    // Toom-Cook's transforms amplify rounding errors.
    CHECK(compute_relative_error(actual_y.values(), y) < 10 * kTolerance<T>);
    CHECK(compute_relative_error(actual_dx.values(), dx) < 10 * kTolerance<T>);
    CHECK(compute_relative_error(actual_dw, dw) < 10 * kTolerance<T>);
  });
}

}  // namespace

TEST_CASE_TEMPLATE("matrix products", T, float, double) {
  Random random(1);
  for (int i = 0; i < 40; ++i)
    check_products<T>(1 + random.uniform_index(70), 1 + random.uniform_index(70),
                      1 + random.uniform_index(110), 2, random);
  for (const int threads : {1, 3, 16}) {
    check_products<T>(1300, 40, 50, threads, random);
    check_products<T>(9, 700, 500, threads, random);
  }
  check_products<T>(340, 530, 170, 2, random);
}

TEST_CASE_TEMPLATE("convolution and its input and weight gradients", T, float, double) {
  Random random(2);
  for (Index frames = 1; frames <= 45; ++frames) {
    for (const Index stride : {1, 2}) check_convolution<T>({{frames}, 2, 3, 5, 9, stride, 1}, random);
  }
  for (int i = 0; i < 30; ++i) {
    const auto draw_size = [&](Index max_size) { return 1 + random.uniform_index(max_size); };
    check_convolution<T>({{draw_size(40), draw_size(5), draw_size(25)},
                          draw_size(4),
                          draw_size(20),
                          draw_size(55),
                          2 * draw_size(7) - 1,
                          draw_size(4),
                          2},
                         random);
  }
  for (const int threads : {1, 3, 16}) check_convolution<T>({{120, 33}, 130, 70, 4, 9, 1, threads}, random);
}

TEST_CASE_TEMPLATE("sparse aggregation equals the dense graphs, also in place", T, float, double) {
  const auto graphs = multi_scale_adjacency(slr52().graph, 3);
  const kernels::Aggregation<T> aggregation(graphs);
  for (const Index width : {1, 4, 7, 8, 29, 32}) {
    Context context{3};
    for_each_isa([&] {
      const auto x = random_input<T>(context, {width, 6}, 52, 3 * width);
      std::vector<double> expected(x.size());
      for (Index i = 0; i < x.size(); ++i) {
        const Index row = i / x.channels, c = i % x.channels, joint = row % 52;
        for (Index j = 0; j < 52; ++j) expected[i] += graphs[c / width](joint, j) * x(row - joint + j, c);
      }
      aggregation.apply(context, x, x);
      CHECK(compute_relative_error(x.values(), expected) < kTolerance<T>);
    });
  }
}

TEST_CASE_TEMPLATE("softmax, from small logits to ones that would overflow", T, float, double) {
  Random random(3);
  for (const Index count : {1, 3, 16, 37, 200}) {
    for (const T logit_scale : {T{1}, T{30}, T{1e4}}) {
      auto logits = make_random_values<T>(count, random);
      for (T& logit : logits) logit *= logit_scale;
      const double max_logit = std::ranges::max(logits);
      double sum = 0;
      for (const T logit : logits) sum += std::exp(logit - max_logit);
      std::vector<double> expected;
      expected.reserve(logits.size());
      for (const T logit : logits) expected.push_back(std::exp(logit - max_logit) / sum);
      for_each_isa([&] {
        auto p = logits;
        CHECK(kernels::softmax_row(p.data(), count) == doctest::Approx(max_logit + std::log(sum)));
        CHECK(compute_relative_error(p, expected) < kTolerance<T>);
      });
    }
  }
}

TEST_CASE_TEMPLATE("vector selects match their scalar definitions bit for bit, NaN included", T, float,
                   double) {
  constexpr T kNan = std::numeric_limits<T>::quiet_NaN(), kInfinity = std::numeric_limits<T>::infinity();
  constexpr std::array<T, 7> kValues{-kInfinity, -1, -0.0, 0, 1, kInfinity, kNan};
  constexpr Index kCount = 63;  // includes every pair of values, and a tail of each vector width
  std::vector<T> a(kCount), b(kCount), masked(kCount), maxima(kCount);
  for (Index i = 0; i < kCount; ++i) {
    a[i] = kValues[i % 7];
    b[i] = kValues[i / 7 % 7];
  }
  const auto to_bytes = [](T value) { return std::bit_cast<std::array<char, sizeof(T)>>(value); };
  for_each_isa([&] {
    kernels::for_each_element<T>(kCount, [&](auto i) {
      at(masked.data(), i) = mask_if_positive(at(a.data(), i), at(b.data(), i));
      at(maxima.data(), i) = maximum(at(a.data(), i), at(b.data(), i));
    });
    for (Index i = 0; i < kCount; ++i) {
      INFO("a = ", a[i], ", b = ", b[i]);
      CHECK(to_bytes(masked[i]) == to_bytes(a[i] <= 0 ? 0 : b[i]));
      CHECK(to_bytes(maxima[i]) == to_bytes(a[i] > b[i] ? a[i] : b[i]));
    }
  });
}

TEST_CASE("sum_over_batch is independent of the thread count") {
  std::vector<float> single_thread_sums;
  for (const int threads : {1, 2, 5}) {
    Context context{threads};
    const auto x = random_input<float>(context, {9000, 1}, 3, 21);
    std::vector<double> expected(21);
    for (Index i = 0; i < x.size(); ++i) expected[i % 21] += x.data()[i];
    const auto sums =
        copy_to_vector(kernels::sum_over_batch(context, x, 1, kernels::make_row_accumulator(x)).values());
    CHECK(compute_relative_error(sums, expected) < 1e-6);
    if (single_thread_sums.empty()) single_thread_sums = sums;
    CHECK(sums == single_thread_sums);
  }
}

TEST_CASE("int8 convolutions and products are exact on values representable in int8") {
  Random random(4);
  for (int trial = 0; trial < 24; ++trial) {
    const Index inputs = 4 * (1 + random.uniform_index(20)), outputs = 1 + random.uniform_index(110),
                joints = 1 + random.uniform_index(5);
    const Index taps = 1 + 2 * (trial % 3), stride = taps == 1 ? 1 : 1 + trial % 2;
    const std::vector lengths{1 + random.uniform_index(30), 1 + random.uniform_index(4)};
    INFO(inputs, " to ", outputs, ", ", taps, " taps, stride ", stride);
    Context context{1 + trial % 4};
    // Each row spans 254 steps and each output's weights 127, at a scale that differs from joint to joint.
    const auto x = random_input<float>(context, lengths, joints, inputs);
    for (Index i = 0; i < x.size(); ++i) {
      const Index c = i % inputs, steps = c == 0 ? -54 : c == 1 ? 200 : random.uniform_index(255) - 54;
      x.data()[i] = static_cast<float>(steps * (1 + i / inputs % joints)) / 64;
    }
    std::vector<float> w(outputs * inputs * taps);
    for (Index i = 0; i < std::ssize(w); ++i)
      w[i] = static_cast<float>(i % (inputs * taps) == 0 ? 127 : random.uniform_index(255) - 127);
    const auto scale = make_random_values<float>(outputs, random),
               shift = make_random_values<float>(outputs, random);
    const kernels::Epilogue<float> epilogue{scale.data(), shift.data(), trial % 4 == 1};

    const auto y = random_input<float>(context, {ceil_div(lengths[0], stride), ceil_div(lengths[1], stride)},
                                       joints, outputs);
    const kernels::Convolution<float> fp32_convolution(inputs, outputs, taps, stride);
    fp32_convolution.forward(context, prepare_weights(fp32_convolution, w, inputs, outputs, 1), x, y,
                             epilogue);
    const auto expected = copy_to_vector(y.values());
    const kernels::Int8Weights weights(context.threads, w.data(), inputs, outputs, taps);
    for_each_isa([&] {
      std::fill_n(y.data(), y.size(), NAN);
      taps == 1 ? kernels::linear_int8(context, x.matrix(), weights, y.matrix(), {.epilogue = epilogue})
                : kernels::convolve_int8(context, x, weights, stride, y, epilogue);
      CHECK(compute_relative_error(y.values(), expected) < 1e-4);
    });
  }
}

TEST_CASE("int16 GEMM approximates fp32 and does not overflow") {
  Random random(5);
  for (int trial = 0; trial < 12; ++trial) {
    const Index rows = 1 + random.uniform_index(120), depth = 2 + 2 * random.uniform_index(600),
                columns = 1 + random.uniform_index(110);
    INFO(rows, " x ", depth, " x ", columns);
    auto a = make_random_values<float>(rows * depth, random),
         b = make_random_values<float>(depth * columns, random);
    // The largest sums come from equal vectors, and the largest values from one-hot vectors.
    if (trial < 4) {
      for (Index i = 0; i < rows * depth; ++i) a[i] = trial < 2 || i % depth == 1 ? -3 : 0;
      for (Index i = 0; i < depth * columns; ++i) b[i] = trial % 2 == 0 || i / columns == 1 ? -3 : 0;
    }
    const auto bias = make_random_values<float>(columns, random),
               initial = make_random_values<float>(rows * columns, random);
    std::vector<float> packed(kernels::get_packed_size<float>(depth, columns)), expected = initial;
    const auto panels = kernels::pack(1, {b.data(), depth, columns}, packed.data());
    const kernels::GemmOutputOptions<float> options{true, bias.data(), {.relu = true}};
    kernels::gemm({a.data(), rows, depth}, panels, Matrix<float>{expected.data(), rows, columns}, options);
    for_each_isa([&] {
      auto c = initial;
      kernels::gemm_int16({a.data(), rows, depth}, kernels::Int16Weights(panels), {0, panels.count()},
                          {c.data(), rows, columns}, options);
      CHECK(compute_relative_error(c, expected) < 2e-3);
    });
  }
}
