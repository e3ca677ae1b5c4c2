#include "arrays.h"

#include "api/dlpack.h"
#include "core/dtype.h"

namespace taper::python {
namespace {

template <class Framework>
nb::object export_as(const Tensor& tensor) {
  const nb::capsule owner(new Tensor(tensor), [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
  const DLDataType type = to_dlpack(tensor.dtype());
  const Extents shape = tensor.shape();
  return nb::ndarray<Framework>(tensor.data(), shape.size(), reinterpret_cast<const size_t*>(shape.data()),
                                owner, tensor.strides().data(), {type.code, type.bits, type.lanes})
      .cast();
}

}  // namespace

Array import_array(nb::handle object, bool writable) {
  Array array;
  if (!writable) nb::try_cast(object, array, false);
  if (nb::ndarray<> own; writable && nb::try_cast(object, own, false)) array = Array(own);
  return array;
}

Tensor tensor_of(const Array& array) {
  const nb::dlpack::dtype type = array.dtype();
  return from_dlpack({array.data_handle(),
                      {static_cast<DLDeviceType>(array.device_type()), array.device_id()},
                      static_cast<int>(array.ndim()),
                      {type.code, type.bits, type.lanes},
                      const_cast<int64_t*>(array.shape_ptr()),
                      const_cast<int64_t*>(array.stride_ptr()),
                      array.byte_offset()});
}

nb::object export_array(const Tensor& tensor, bool for_torch) {
  if (!tensor.defined()) return nb::none();
  if (for_torch) return export_as<nb::pytorch>(tensor);
  const DType dtype = tensor.dtype();
  const bool numpy_lacks_it = dtype == DType::kBFloat16 || spell(dtype, Spelling::kNpy).empty();
  return numpy_lacks_it ? export_as<nb::array_api>(tensor) : export_as<nb::numpy>(tensor);
}

nb::str to_str(std::string_view text) {
  PyObject* const decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::list to_strs(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_str(text));
  return list;
}

}  // namespace taper::python
