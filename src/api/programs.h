// Several programs on one session's state.
#pragma once

#include <memory>
#include <string>

#include "api/session_state.h"

namespace taper {

// Runs `model` on the buffers of `state`, which has all that it writes. Nothing is lowered or packed yet.
std::unique_ptr<Session::Impl> joined(std::shared_ptr<const Model::Impl> model,
                                      std::shared_ptr<SessionState> state);

// The same for one of a session's programs.
std::unique_ptr<Session::Impl> joined(const Session::Impl& session, const std::string& program);

}  // namespace taper
