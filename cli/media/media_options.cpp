#include "media/media_options.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "core/fail.h"
#include "formats/strings.h"
#include "media/sound.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

struct Magic {
  size_t offset;
  std::string_view bytes;
  const char* format;
};

constexpr Magic kJpegMagic = {0, "\xFF\xD8\xFF", "JPEG"};
constexpr Magic kPngMagic = {0, "\x89PNG", "PNG"};
constexpr auto kRefusedFormats = std::to_array<Magic>({
    {0, "GIF8", "GIF"},
    {0, "BM", "BMP"},
    {0, "II*", "TIFF"},
    {0, {"MM\0*", 4}, "TIFF"},
    {8, "WEBP", "WebP"},
    {4, "ftypavi", "AVIF"},
    {4, "ftyphe", "HEIC"},
    {4, "ftypmif", "HEIC"},
    {4, "ftyp", "MP4 or M4A"},
    {0, "\x1A\x45\xDF\xA3", "WebM"},
    {0, "#!AMR", "AMR"},
    {0, "\x30\x26\xB2\x75", "WMA"},
});

bool has_magic(Bytes file, const Magic& magic) {
  return file.size() > magic.offset && chars_of(file).substr(magic.offset).starts_with(magic.bytes);
}

const Magic* refused_format(Bytes file) {
  const auto* const found =
      std::ranges::find_if(kRefusedFormats, [&](const Magic& magic) { return has_magic(file, magic); });
  return found != kRefusedFormats.end() ? found : nullptr;
}

}  // namespace

void MediaOptions::define(Command command) {
  command = command.group("Images and sounds");
  command.option("--resize", "SIZE", resize, "To this shorter side, as 256, or to HEIGHTxWIDTH");
  command.option("--interpolation", "NAME", interpolation, "For that")
      .one_of({"bilinear", "bicubic", "nearest"})
      .showing_default();
  command.option("--crop", "SIZE", crop, "Then keeps the centre, as 224 or HEIGHTxWIDTH");
  const Option named =
      command.option("--normalize", "NAME", normalize, "The next two, as a data set has them")
          .one_of({"imagenet"});
  command.option("--mean", "X,...", mean, "Is taken from pixels of 0 to 1; one, or one for each channel")
      .excludes(named);
  command.option("--std", "X,...", deviation, "Then divides them").excludes(named);
  command.option("--sample-rate", "N", sample_rate, "Resamples a sound to so many a second")
      .within(1, 1 << 20);
  command.option("--length", "N", length, "Then cuts it, or fills it with silence, to so many")
      .within(1, kMaxSamples);
}

bool MediaOptions::knows(Bytes file) const {
  // A safetensors file begins with a length, which may look like any of them.
  if (has_magic(file, {4, {"\0\0\0\0{", 5}, ""}) || has_magic(file, {0, "\x93NUMPY", ""})) return false;
  return has_magic(file, kJpegMagic) || has_magic(file, kPngMagic) || refused_format(file) != nullptr ||
         is_sound(file);
}

Tensor MediaOptions::decode(const Port& port, const std::string& path, Bytes file) const try {
  if (const Magic* const magic = refused_format(file))
    fail("taper does not read {}: save an image as JPEG or PNG, and a sound as WAV, FLAC, Ogg or MP3",
         magic->format);
  if (has_magic(file, kJpegMagic) || has_magic(file, kPngMagic))
    return image_input(*this, port, file, has_magic(file, kJpegMagic));
  int64_t rate = 0;
  Tensor samples = sound_input(*this, port, file, rate);
  if (sample_rate == 0 && !std::exchange(has_noted_rate_, true))
    print_note("note", text("{} has {} samples a second; if the model needs another rate, add --sample-rate",
                            path, rate));
  return samples;
} catch (const Error& error) {
  fail("{}: {}", path, error.what());
}

bool has_media_extension(std::string path) {
  std::ranges::transform(path, path.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return find_word(
             ".jpg .jpeg .jpe .jfif .png .gif .bmp .tif .tiff .webp .avif .heic .heif "
             ".wav .flac .ogg .oga .opus .mp3 .aif .aiff .aifc .caf .au .m4a .aac .amr .wma ",
             std::filesystem::path(path).extension().string()) >= 0;
}

}  // namespace taper::cli
