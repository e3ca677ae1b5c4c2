// Prints the first output of a model on its sample inputs.
#include <taper/taper.h>

#include <cstdio>

int main(int /*argc*/, char** argv) try {
  const taper::Model model = taper::Model::load(argv[1]);
  const std::vector<taper::Tensor> outputs = taper::Session(model).run(model.sample_inputs());
  for (const float value : outputs[0].values<float>()) std::printf("%.9g\n", value);
} catch (const taper::Error& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
