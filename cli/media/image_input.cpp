// Fits an image to an input, whose shape tells the channels and their place.
#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/sizes/dims.h"
#include "formats/strings.h"
#include "media/image.h"
#include "media/media_options.h"
#include "shared/numbers.h"
#include "signature/signature.h"

namespace taper::cli {
namespace {

struct ImageLayout {
  int64_t channels = 1;
  bool is_channels_last = false;
  Dimension height;
  Dimension width;
  int64_t rows_dim = -1;  // in the input's shape; -1 if the pixels are one row
};

ImageLayout image_layout_of(const Port& port) {
  const std::vector<Dimension>& shape = port.shape;
  const int64_t rank = std::ssize(shape);
  const auto holds_channels = [&](int64_t dim) {
    return shape[dim].fixed() && (shape[dim].min == 1 || shape[dim].min == 3 || shape[dim].min == 4);
  };
  if (rank == 3 || rank == 4) {
    const Dimension& first = shape[rank - 3];
    if (holds_channels(rank - 3) && !(rank == 3 && first.min == 1 && holds_channels(2)))
      return {first.min, false, shape[rank - 2], shape[rank - 1], rank - 2};
    if (holds_channels(rank - 1)) return {shape[rank - 1].min, true, first, shape[rank - 2], rank - 3};
    if (rank == 3) return {1, false, shape[1], shape[2], 1};
  }
  if (rank == 1 || rank == 2) {
    const auto side = std::llround(std::sqrt(static_cast<double>(shape.back().min)));
    if ((rank == 1 || shape[0].min <= 2) && shape.back().fixed() && side * side == shape.back().min)
      return {1, false, {{}, side, side}, {{}, side, side}};
    if (rank == 2 && shape[0].max > 2) return {1, false, shape[0], shape[1], 0};
  }
  fail("input '{}' is {}, which is not the shape of an image with 1, 3 or 4 channels", port.name,
       port_type_text(port));
}

// A width of 0 stands for one number.
std::pair<int64_t, int64_t> parse_image_size(const char* option, std::string_view given) {
  std::string_view rest = given;
  const bool has_both = given.find_first_of("x,") != std::string_view::npos;
  std::pair<int64_t, int64_t> size;
  if (!parse_integer(take_until(rest, contains(given, "x") ? "x" : ","), size.first) || size.first < 1 ||
      size.first > kMaxPixels || (has_both && (!parse_integer(rest, size.second) || size.second < 1)))
    fail("{} takes a size such as 224, or 480x640, not '{}'", option, given);
  return size;
}

Image transformed(Image image, const MediaOptions& options) {
  if (!options.resize.empty()) {
    auto [height, width] = parse_image_size("--resize", options.resize);
    if (width == 0) {
      const int64_t shorter = std::min(image.height, image.width);
      width = height * image.width / shorter;
      height = height * image.height / shorter;
    }
    image =
        resized(std::move(image), height, width,
                static_cast<Interpolation>(find_word("bilinear bicubic nearest ", options.interpolation)));
  }
  if (options.crop.empty()) return image;
  const auto [height, width] = parse_image_size("--crop", options.crop);
  return cropped_at_centre(image, height, width == 0 ? height : width);
}

void require_fit(const Image& image, const ImageLayout& layout, const Port& port,
                 const MediaOptions& options) {
  const int64_t height = std::clamp(image.height, layout.height.min, layout.height.max);
  const int64_t width = std::clamp(image.width, layout.width.min, layout.width.max);
  if (height == image.height && width == image.width) return;
  const std::string size = text(height == width ? "{}" : "{}x{}", height, width);
  const std::string remedy =
      !options.crop.empty()     ? text("use --crop {}", size)
      : !options.resize.empty() ? text("add --crop {}, or use --resize {}x{}", size, height, width)
                                : text("add --resize {} --crop {} to keep its proportions, or --resize {}x{}",
                                       std::max(height, width), size, height, width);
  fail("it is {}x{}{}, but input '{}' is {}\n  {}", image.height, image.width,
       options.resize.empty() && options.crop.empty() ? "" : " by now", port.name, port_type_text(port),
       remedy);
}

std::vector<float> per_channel_numbers(const char* option, std::string_view given, int64_t channels) {
  std::vector<float> numbers;
  for (std::string_view rest = given; !rest.empty();) {
    const std::optional<Number> number = read_number(std::string(take_until(rest, ",")));
    if (!number || !std::isfinite(number->real))
      fail("{} takes numbers with commas between them, not '{}'", option, given);
    numbers.push_back(static_cast<float>(number->real));
  }
  if (numbers.size() == 1) numbers.resize(channels, numbers[0]);
  if (std::ssize(numbers) != channels)
    fail("{} gives {} numbers, but the model's image has {} channels", option, numbers.size(), channels);
  return numbers;
}

// From a channel and a sample to the input's element.
auto element_maker(const MediaOptions& options, const Port& port, const Image& image) {
  const bool is_named = !options.normalize.empty();
  const bool takes_floats = is_float(port.dtype);
  if (!takes_floats && (is_named || !options.mean.empty() || !options.deviation.empty()))
    fail("input '{}' is {}, and takes the pixels as they are: leave out --normalize, --mean and --std",
         port.name, port.dtype);
  const std::vector<float> means = per_channel_numbers(is_named ? "--normalize" : "--mean",
                                                       is_named               ? "0.485,0.456,0.406"
                                                       : options.mean.empty() ? "0"
                                                                              : options.mean,
                                                       image.channels);
  const std::vector<float> deviations = per_channel_numbers("--std",
                                                            is_named                    ? "0.229,0.224,0.225"
                                                            : options.deviation.empty() ? "1"
                                                                                        : options.deviation,
                                                            image.channels);
  if (std::ranges::count(deviations, 0) > 0) fail("--std cannot be 0");
  const int64_t highest = takes_floats                                ? 0
                          : port.dtype == DType::kBool                ? 1
                          : highest_integer(port.dtype) < image.white ? UINT8_MAX
                                                                      : image.white;
  return [=, white = image.white](int64_t channel, uint16_t sample) {
    if (!takes_floats) return Number((sample * highest + white / 2) / white);
    return Number(static_cast<double>(
        (static_cast<float>(sample) / static_cast<float>(white) - means[channel]) / deviations[channel]));
  };
}

}  // namespace

Tensor image_input(const MediaOptions& options, const Port& port, Bytes file, bool is_jpeg) {
  const ImageLayout layout = image_layout_of(port);
  const Image image =
      transformed(with_channels(is_jpeg ? decode_jpeg(file) : decode_png(file), layout.channels), options);
  require_fit(image, layout, port, options);
  Ints shape;
  for (const Dimension& size : port.shape) shape.push_back(std::max<int64_t>(size.min, 1));
  if (layout.rows_dim >= 0)
    shape = shape.with(layout.rows_dim, image.height).with(layout.rows_dim + 1, image.width);
  const auto element_of = element_maker(options, port, image);
  Tensor input = Tensor::empty(port.dtype, shape);
  const int64_t pixels = image.height * image.width;
  for (int64_t at = 0, count = input.numel(); at < count; ++at) {
    const int64_t channel = (layout.is_channels_last ? at : at / pixels) % image.channels;
    const int64_t pixel = (layout.is_channels_last ? at / image.channels : at) % pixels;
    if (!write_element(input, at, element_of(channel, image.at(0, pixel)[channel])))
      fail("input '{}' is {}, which cannot hold its pixels", port.name, port.dtype);
  }
  return input;
}

}  // namespace taper::cli
