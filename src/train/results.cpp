// The trained model, as a file or in memory.
#include "formats/pt2/subclasses.h"
#include "train/trainer_impl.h"

namespace taper {

Tensor Trainer::Impl::result_of(size_t weight) const {
  const LiveWeight& own = setup.state.weights[weight];
  return best.size() == setup.state.weights.size() ? TrainingState::in_model_form(own, best[weight])
                                                   : setup.state.value_of(own);
}

std::vector<NewWeight> Trainer::Impl::new_weights() const {
  const std::vector<int64_t> places = setup.state.places_in(*eval_model().impl());
  std::vector<NewWeight> changed;
  for (int64_t input = 0; input < std::ssize(places); ++input) {
    if (places[input] >= 0) changed.push_back({input, result_of(places[input])});
  }
  return changed;
}

void Trainer::save_model(const std::string& path) const {
  const Model::Impl& model = *impl_->eval_model().impl();
  write_pt2(path, model.archive_bytes, model.archive.program_name(), impl_->new_weights(),
            unwrapper_in(model.catalog), impl_->labels);
}

Model Trainer::Impl::result() const {
  const Model::Impl& own = *eval_model().impl();
  const BudgetScope scope(own.budget);
  ZipWriter writer;
  rewrite_pt2(own.archive_bytes, own.archive.program_name(), new_weights(), unwrapper_in(own.catalog),
              writer);
  return model_like(own, writer.finish_whole());
}

Session Trainer::session(const SessionOptions& options) const { return Session(impl_->result(), options); }

}  // namespace taper
