// The report as one HTML file.
#pragma once

#include <string>

#include "report/survey.h"

namespace taper::cli {

// The page names the two models by their files, without the folders.
void write_report_page(const std::string& path, const report::Survey& survey, const std::string& model,
                       const std::string& against);

}  // namespace taper::cli
