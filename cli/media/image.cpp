#include "media/image.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "core/fail.h"

namespace taper::cli {
namespace {

int orientation_in(Bytes exif) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(exif.data()), exif.size()),
      exif_data_unref);
  const ExifEntry* const entry =
      data != nullptr ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->size < 2) return 1;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  return entry->size == 4 && entry->format == EXIF_FORMAT_LONG
             ? static_cast<int>(exif_get_long(entry->data, order))
             : exif_get_short(entry->data, order);
}

// Python rounds a half to the even side.
int64_t crop_start(int64_t size, int64_t kept) {
  return kept > size ? -((kept - size) / 2) : std::lrint(static_cast<double>(size - kept) / 2);
}

}  // namespace

void require_few_pixels(int64_t height, int64_t width) {
  if (height > 0 && width > kMaxPixels / height)
    fail("an image of {}x{} has over {} pixels, which is the limit", height, width, kMaxPixels);
}

Image::Image(int64_t rows, int64_t columns, int64_t depth, int64_t brightest)
    : height(rows), width(columns), channels(depth), white(brightest) {
  require_few_pixels(height, width);
  samples.resize(height * width * channels);
}

Image upright(Image image, Bytes exif) {
  const int orientation = exif.empty() ? 1 : orientation_in(exif);
  if (orientation < 2 || orientation > 8) return image;
  const bool swaps = orientation >= 5;
  const bool mirrors_across = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool mirrors_down = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image turned(swaps ? image.width : image.height, swaps ? image.height : image.width, image.channels,
               image.white);
  for (int64_t y = 0; y < image.height; ++y) {
    const int64_t down = mirrors_down ? image.height - 1 - y : y;
    for (int64_t x = 0; x < image.width; ++x) {
      const int64_t across = mirrors_across ? image.width - 1 - x : x;
      std::copy_n(image.at(y, x), image.channels, swaps ? turned.at(across, down) : turned.at(down, across));
    }
  }
  return turned;
}

Image with_channels(Image image, int64_t channels) {
  if (image.channels == channels) return image;
  Image made(image.height, image.width, channels, image.white);
  for (int64_t pixel = 0; pixel < image.height * image.width; ++pixel) {
    const uint16_t* const from = image.at(0, pixel);
    const int64_t alpha = image.channels % 2 == 0 ? from[image.channels - 1] : image.white;
    std::array<int64_t, 4> colour = {0, 0, 0, alpha};
    for (int c = 0; c < 3; ++c) {
      colour[c] = from[image.channels < 3 ? 0 : c];
      if (channels < 4 && alpha < image.white)
        colour[c] = (colour[c] * alpha + image.white / 2) / image.white + image.white - alpha;
    }
    // The luma of ITU-R 601, in 16 bits.
    if (channels == 1) colour[0] = (colour[0] * 19595 + colour[1] * 38470 + colour[2] * 7471 + 0x8000) >> 16;
    std::copy_n(colour.begin(), channels, made.at(0, pixel));
  }
  return made;
}

Image cropped_at_centre(const Image& image, int64_t height, int64_t width) {
  Image part(height, width, image.channels, image.white);
  const int64_t top = crop_start(image.height, height);
  const int64_t left = crop_start(image.width, width);
  for (int64_t y = std::max<int64_t>(top, 0); y < std::min(top + height, image.height); ++y) {
    std::copy_n(image.at(y, std::max<int64_t>(left, 0)), std::min(width, image.width) * image.channels,
                part.at(y - top, std::max<int64_t>(-left, 0)));
  }
  return part;
}

}  // namespace taper::cli
