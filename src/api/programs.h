// Several programs on one session's state.
#pragma once

#include <memory>
#include <string>

#include "api/session_state.h"

namespace taper {

// For a program that only reads these weights, which are in order, while another writes them. Null for none.
std::shared_ptr<const Variant> written_by_others(std::vector<int64_t> inputs);

// Runs `model` on the buffers of `state`, which has all that it writes. Nothing is lowered or packed yet.
std::unique_ptr<Session::Impl> joined(std::shared_ptr<const Model::Impl> model,
                                      std::shared_ptr<SessionState> state);

// The same for one of a session's programs.
std::unique_ptr<Session::Impl> joined(const Session::Impl& session, const std::string& program);

}  // namespace taper
