// Every call to the operating system. A port replaces platform.cpp and nothing else.
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace taper {

using Bytes = std::span<const std::byte>;

// The CPUs that this process may really use: its affinity mask, capped by its control group's quota.
int available_cpus();

// The value of an environment variable, or an empty string.
std::string environment_variable(const char* name);

// A whole file, mapped read-only.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  Bytes bytes() const { return bytes_; }

  // Gives back the resident pages of `part`, if it lies in this file. They stay readable.
  void release(Bytes part) const;

 private:
  Bytes bytes_;
};

// Writes the parts, one after another, as the file `path`: whole, or not at all.
void write_file(const std::string& path, std::span<const Bytes> parts);

}  // namespace taper
