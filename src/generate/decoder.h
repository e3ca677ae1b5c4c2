// A program as generation calls it: on ids, their positions, and inputs that stay the same.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "api/session_impl.h"
#include "generate/cache_use.h"
#include "generate/logits_cut.h"

namespace taper {

class Decoder {
 public:
  // Takes those of `fixed` that the program has. Its other inputs must be the ids, and perhaps the positions.
  Decoder(Session::Impl& session, std::span<const NamedTensor> fixed);

  bool takes(std::string_view input) const;

  // An Error unless the first output can be logits.
  void require_logits() const;

  // Without a cache, each call must be given all ids.
  bool has_cache() const { return !session_.model->written.empty(); }
  int64_t capacity() const;
  bool is_repeatable() const { return cache_.is_repeatable; }

  // How many ids one call takes.
  const Dimension& length() const { return session_.model->signature.ports()[ids_port_].shape.back(); }

  // Checks and plans a call on ids that stand from `position` on. It changes no state.
  void prepare(std::span<const int64_t> ids, int64_t position, Logits wanted);

  // Makes that call. The last row of the result is the last id's logits, if they were wanted.
  Tensor run();

 private:
  static constexpr size_t kNoPort = SIZE_MAX;

  void find_ports();
  Session::Impl& variant_for(Logits wanted, int64_t count);

  Session::Impl& session_;
  std::vector<Tensor> inputs_;
  size_t ids_port_ = kNoPort;
  size_t positions_port_ = kNoPort;
  CacheUse cache_;
  std::array<std::unique_ptr<Session::Impl>, 2> variants_;  // by Logits
  Session::Impl* prepared_ = nullptr;
};

}  // namespace taper
