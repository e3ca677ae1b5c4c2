#include "media/output_files.h"

#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "core/element.h"
#include "core/fail.h"
#include "formats/npy.h"
#include "formats/safetensors.h"
#include "grad/feed.h"
#include "media/image.h"
#include "shared/calls.h"

namespace taper::cli {
namespace {

bool has_extension(std::string_view path, std::string_view extension) {
  return path.size() >= extension.size() &&
         std::ranges::equal(path.substr(path.size() - extension.size()), extension, {},
                            [](unsigned char c) { return std::tolower(c); });
}

// Floats go from 0 to 1, as in torchvision's save_image.
Image image_of(const NamedTensor& named) {
  const Tensor tensor = named.tensor.contiguous();
  std::span<const int64_t> shape = tensor.shape();
  while (shape.size() > 2 && shape[0] == 1) shape = shape.subspan(1);
  const bool is_planar = shape.size() == 3 && (shape[0] == 3 || shape[0] == 4);
  const bool is_interleaved = shape.size() == 3 && (shape[2] == 1 || shape[2] == 3 || shape[2] == 4);
  if ((shape.size() != 2 && !is_planar && !is_interleaved) || tensor.numel() == 0 ||
      is_complex(tensor.dtype()))
    fail("{} is {}{}, which is not one image with 1, 3 or 4 channels: write it as .npy", named.name,
         tensor.dtype(), tensor.shape());
  Image image(shape[is_planar ? 1 : 0], shape[is_planar ? 2 : 1],
              shape.size() == 2 ? 1 : shape[is_planar ? 0 : 2]);
  const int64_t pixels = image.height * image.width;
  const bool is_fraction = !is_integer(tensor.dtype());
  for (int64_t at = 0; at < std::ssize(image.samples); ++at) {
    const double value =
        read_element(tensor, is_planar ? at % image.channels * pixels + at / image.channels : at).real;
    if (std::isnan(value) || (!is_fraction && (value < 0 || value > UINT8_MAX)))
      fail("{} holds {}, which no pixel can: write it as .npy", named.name, value);
    image.samples[at] = static_cast<uint16_t>(
        is_fraction ? std::clamp(static_cast<float>(value) * 255 + 0.5F, 0.0F, 255.0F) : value);
  }
  return image;
}

}  // namespace

OutputFile::OutputFile(const Model& model, const std::string& argument) : path(argument) {
  if (!has_extension(path, ".npy") && !has_extension(path, ".png")) {
    refuse_other_formats(path);
    if (has_extension(path, ".jpg") || has_extension(path, ".jpeg"))
      fail("-o writes an image as PNG: try -o out.png");
    return;
  }
  std::vector<Port> ports = model.outputs();
  std::erase_if(ports, [](const Port& port) { return port.is_none; });
  const auto named = std::ranges::find(ports, argument.substr(0, argument.find('=')), &Port::name);
  if (named != ports.end()) path.erase(0, named->name.size() + 1);
  if (named == ports.end() &&
      (ports.size() != 1 || (argument.starts_with("output_") && argument.find('=') != std::string::npos)))
    fail("{} holds one tensor, and the model gives {}: say which, as in -o output_0=out{}", path,
         ports.size(), path.substr(path.size() - 4));
  name = named != ports.end() ? named->name : ports[0].name;
}

void OutputFile::write(std::span<const NamedTensor> tensors) const {
  if (name.empty()) return write_safetensors(path, tensors);
  const NamedTensor& named = *std::ranges::find(tensors, name, &NamedTensor::name);
  if (has_extension(path, ".png")) return write_file(path, {{encode_png(image_of(named))}});
  const DType dtype = named.tensor.dtype();
  const bool numpy_lacks_it = dtype == DType::kBFloat16 || spell(dtype, Spelling::kNpy).empty();
  write_npy(path, numpy_lacks_it
                      ? converted_to(is_complex(dtype) ? DType::kComplex64 : DType::kFloat32, named)
                      : named.tensor);
}

}  // namespace taper::cli
