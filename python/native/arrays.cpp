#include "arrays.h"

#include "api/dlpack.h"
#include "core/dtype.h"
#include "core/fail.h"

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
  if (!numpy_lacks_it) return export_as<nb::numpy>(tensor);
  if (is_complex(dtype)) return export_as<nb::array_api>(tensor);
  const Tensor bits = Tensor::wrap(tensor.data(), element_size(dtype) == 1 ? DType::kUInt8 : DType::kInt16,
                                   tensor.shape(), tensor.strides(), std::make_shared<Tensor>(tensor));
  return nb::module_::import_("taper._narrow")
      .attr("from_bits")(export_as<nb::numpy>(bits), to_str(dtype_name(dtype)));
}

nb::dict by_name(const std::vector<NamedTensor>& tensors, bool for_torch) {
  nb::dict arrays;
  for (const NamedTensor& named : tensors) arrays[to_str(named.name)] = export_array(named.tensor, for_torch);
  return arrays;
}

nb::object retyped(nb::handle array, const std::string& dtype) {
  const auto owner = std::make_shared<Array>(import_array(array, false));
  const std::optional<DType> wanted = dtype_spelt(dtype, Spelling::kPython);
  if (!wanted || !owner->is_valid() || owner->itemsize() != element_size(*wanted))
    fail("{} is not one of taper's dtypes", dtype);
  const Tensor bits = tensor_of(*owner);
  return export_as<nb::array_api>(Tensor::wrap(bits.data(), *wanted, bits.shape(), bits.strides(), owner));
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
