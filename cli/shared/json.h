// Builds one line of JSON.
#pragma once

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace taper::cli {

class Json {
 public:
  template <class T>
  void value(const T& item) {
    if constexpr (std::is_same_v<T, bool>) {
      writer_.Bool(item);
    } else if constexpr (std::is_integral_v<T>) {
      writer_.Int64(item);
    } else if constexpr (std::is_floating_point_v<T>) {
      writer_.Double(item);
    } else if constexpr (std::is_null_pointer_v<T>) {
      writer_.Null();
    } else {
      writer_.String(std::string(item).c_str(), static_cast<rapidjson::SizeType>(item.size()));
    }
  }

  Json& key(const char* name) {
    writer_.Key(name);
    return *this;
  }

  // write_members() adds keys, each followed by its value.
  template <class Write>
  void object(const Write& write_members) {
    writer_.StartObject();
    write_members();
    writer_.EndObject();
  }

  template <class Items, class Write>
  void array(const Items& items, const Write& write_item) {
    writer_.StartArray();
    for (const auto& item : items) write_item(item);
    writer_.EndArray();
  }

  template <class Items>
  void values(const Items& items) {
    array(items, [&](const auto& item) { value(item); });
  }

  template <class Items, class Write>
  void objects(const Items& items, const Write& write_members) {
    array(items, [&](const auto& item) { object([&] { write_members(item); }); });
  }

  std::string_view line() const { return {buffer_.GetString(), buffer_.GetSize()}; }

 private:
  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace taper::cli
