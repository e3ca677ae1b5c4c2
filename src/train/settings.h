// TrainerOptions by name, as the command, C and Python all give them.
#pragma once

#include <span>
#include <string>

#include "taper/trainer.h"

namespace taper {

// An option's value as text, and its name for errors.
struct GivenValue {
  double real() const;
  int64_t integer(int64_t lowest, int64_t highest = INT64_MAX) const;
  bool flag() const { return choice("false true ") != 0; }

  // The place of the value among `choices`, each of which is followed by a space.
  int choice(const char* choices) const;

  const char* name;
  const std::string& value;
};

struct TrainerSetting {
  const char* name;   // as "--weight-decay"
  const char* value;  // its name in the help; null for a flag
  const char* help;
  void (*apply)(TrainerOptions& options, const GivenValue& given);
  bool is_in_graph = true;  // otherwise it is the business of the loop around a step
};

std::span<const TrainerSetting> trainer_settings();

// `name` is without the dashes, and may have _ for -.
void set_trainer_option(TrainerOptions& options, std::string name, const std::string& value);

// An Error if they cannot be.
const TrainerOptions& checked_options(const TrainerOptions& options);

// Lines such as "optimiser SGD", which a checkpoint must share with the run that resumes it. The second has
// those that the first version of the format lacks, and only where they are not the defaults.
std::string settings_of(const TrainerOptions& options);
std::string later_settings_of(const TrainerOptions& options);

}  // namespace taper
