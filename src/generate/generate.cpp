// The generation loop. The last of a session's ids stays out of the cache until its logits are needed, so a
// generation can go on from any saved or forked state.
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "api/programs.h"
#include "core/fail.h"
#include "generate/decoder.h"
#include "generate/sampling.h"

namespace taper {
namespace {

void require_valid(const GenerateOptions& options) {
  if (options.max_tokens < 0) fail("max_tokens cannot be {}", options.max_tokens);
  if (!std::isfinite(options.temperature) || options.temperature < 0)
    fail("the temperature must be finite and at least 0, not {}", options.temperature);
  if (options.top_k < 0) fail("top_k cannot be {}", options.top_k);
  if (std::isnan(options.top_p) || options.top_p <= 0 || options.top_p > 1)
    fail("top_p must be above 0 and at most 1, not {}", options.top_p);
  if (options.piece < 1) fail("a piece must have at least one id, not {}", options.piece);
}

// While it lives, a cancel takes effect between calls, and within one only if that can be made again.
class CancelScope {
 public:
  CancelScope(SessionState& state, bool is_repeatable)
      : state_(state),
        context_(state.workspace.context),
        poll_(context_.poll),
        finished_calls_(state.finishes_calls.exchange(!is_repeatable)) {
    state.stops_generating = false;
    context_.cancelled = false;
    if (!is_repeatable) context_.poll = nullptr;
  }
  CancelScope(const CancelScope&) = delete;
  CancelScope& operator=(const CancelScope&) = delete;
  ~CancelScope() {
    context_.poll = poll_;
    state_.finishes_calls = finished_calls_;
  }

  void check() const {
    if (poll_ != nullptr) poll_(context_);
    if (state_.stops_generating || context_.cancelled) throw Cancelled("the generation was cancelled");
  }

 private:
  SessionState& state_;
  Context& context_;
  decltype(Context::poll) poll_;
  bool finished_calls_;
};

class Generation {
 public:
  Generation(Session::Impl& session, const GenerateOptions& options)
      : state_(*session.state),
        options_(options),
        decoder_(session, options.inputs),
        prompt_session_(options.prompt_program.empty() ? nullptr : joined(session, options.prompt_program)),
        prefill_(prompt_session_ != nullptr ? std::make_unique<Decoder>(*prompt_session_, options.inputs)
                                            : nullptr),
        is_repeatable_(decoder_.is_repeatable() && (prefill_ == nullptr || prefill_->is_repeatable())),
        cancel_(state_, is_repeatable_) {
    decoder_.require_logits();
    for (const NamedTensor& input : options.inputs) {
      if (!decoder_.takes(input.name) && (prefill_ == nullptr || !prefill_->takes(input.name)))
        fail("there is no input '{}': the model takes {}", input.name, session.model->signature.describe());
    }
    if (prefill_ != nullptr) require_shared_cache(session);
  }

  // Gives the logits of the next id, if any id is wanted.
  Tensor read_prompt(std::span<const int64_t> prompt) {
    const size_t old_count = state_.ids.size();
    const int64_t old_cached = state_.cached_ids;
    if (const auto least = std::ranges::min_element(prompt); least != prompt.end() && *least < 0)
      fail("the prompt has the id {}, and none can be negative", *least);
    require_room(static_cast<int64_t>(old_count + prompt.size()));
    state_.ids.insert(state_.ids.end(), prompt.begin(), prompt.end());
    try {
      return catch_up(options_.max_tokens > 0 ? Logits::kLast : Logits::kNone);
    } catch (const Cancelled&) {
      throw;
    } catch (...) {
      if (is_repeatable_ || state_.cached_ids == old_cached) {
        state_.ids.resize(old_count);
        state_.cached_ids = old_cached;
      }
      throw;
    }
  }

  Tensor next_logits() {
    require_room(std::ssize(state_.ids));
    return catch_up(Logits::kLast);
  }

 private:
  // Or the prompt would be read into buffers that the decoder never sees.
  void require_shared_cache(const Session::Impl& session) const {
    for (const int64_t input : session.model->written) {
      if (!session.model->is_weight(input)) continue;
      if (std::ranges::count(prompt_session_->addresses, session.addresses[input]) > 0) continue;
      fail("the program '{}' cannot read the prompt: it lacks the buffer '{}'", options_.prompt_program,
           session.model->archive.program().inputs[input].name);
    }
  }

  void require_room(int64_t count) const {
    const int64_t capacity = decoder_.capacity();
    if (count <= capacity) return;
    throw CacheFull(
        text("the cache is full: the model has room for {} ids, and there are {}. Reset the "
             "session, or export the model with a larger cache",
             capacity, count));
  }

  // Gives the model the ids that it has not seen: all of them for their logits, or else all but the last.
  Tensor catch_up(Logits wanted) {
    if (state_.cached_ids == SessionState::kTorn)
      fail("an earlier call failed while it was writing the buffers: reset or restore the session");
    const int64_t count = std::ssize(state_.ids);
    if (state_.cached_ids == count) fail("there is no id to go on from: give a prompt");
    if (!decoder_.has_cache()) return wanted == Logits::kLast ? call(decoder_, 0, count, wanted) : Tensor();
    const int64_t end = wanted == Logits::kLast ? count : count - 1;
    Tensor logits;
    while (state_.cached_ids < end) {
      const int64_t first = state_.cached_ids;
      const int64_t before_last = count - 1 - first;
      const bool prefills =
          prefill_ != nullptr && before_last >= std::max<int64_t>(prefill_->length().min, 1);
      Decoder& decoder = prefills ? *prefill_ : decoder_;
      const int64_t longest = std::clamp(options_.piece, decoder.length().min, decoder.length().max);
      const int64_t length = std::min(std::max<int64_t>(longest, 1), prefills ? before_last : end - first);
      logits = call(decoder, first, length, first + length == count ? Logits::kLast : Logits::kNone);
      state_.cached_ids = first + length;
    }
    return logits;
  }

  Tensor call(Decoder& decoder, int64_t first, int64_t count, Logits wanted) {
    decoder.prepare(std::span(state_.ids).subspan(first, count), first, wanted);
    cancel_.check();
    const RandomState random = state_.workspace.context.random;
    try {
      return decoder.run();
    } catch (...) {
      state_.workspace.context.random = random;
      if (!is_repeatable_) state_.cached_ids = SessionState::kTorn;
      throw;
    }
  }

  SessionState& state_;
  const GenerateOptions& options_;
  Decoder decoder_;
  std::unique_ptr<Session::Impl> prompt_session_;
  std::unique_ptr<Decoder> prefill_;
  bool is_repeatable_;
  CancelScope cancel_;
};

}  // namespace

std::vector<int64_t> Session::generate(std::span<const int64_t> prompt, const GenerateOptions& options,
                                       const std::function<bool(int64_t id)>& on_id) {
  require_valid(options);
  std::vector<int64_t>& all = impl_->state->ids;
  std::vector<int64_t> chosen;
  Generation generation(*impl_, options);
  Tensor logits = generation.read_prompt(prompt);
  while (std::ssize(chosen) < options.max_tokens) {
    if (!chosen.empty()) logits = generation.next_logits();
    if (logits.numel() == 0) fail("the model gives no logits: their shape is {}", logits.shape());
    const int64_t id = choose_id(logits, options, std::ssize(all));
    all.push_back(id);
    chosen.push_back(id);
    if ((on_id && !on_id(id)) || std::ranges::count(options.stop_ids, id) > 0) break;
  }
  return chosen;
}

std::vector<int64_t> Session::ids() const { return impl_->state->ids; }

}  // namespace taper
