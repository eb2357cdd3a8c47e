// Trains a small classifier on a pack of class folders, on a GPU if libtorch finds one.
//
//     train PACK [EPOCHS]
//
// It uses a few operators, which compile far quicker than <torch/torch.h>. A torch::nn::Module takes the same
// tensors.

#include <ATen/core/grad_mode.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/group_norm.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>
#include <iostream>
#include <lumi_pack/torch.hpp>

namespace lp = lumi_pack;

namespace {

// Convolutions that each halve the picture, trained by SGD with momentum.
class Network {
 public:
  Network(std::int64_t classes, c10::Device device) {
    std::int64_t inputs = 3;
    for (const std::int64_t outputs : std::array<std::int64_t, 4>{16, 32, 64, classes}) {
      const at::Tensor weight = at::randn({outputs, inputs, 3, 3}).div(std::sqrt(27.0 * inputs)).to(device);
      weights_.push_back(weight.requires_grad_());
      velocities_.push_back(at::zeros_like(weight));
      inputs = outputs;
    }
  }

  [[nodiscard]] at::Tensor scores(at::Tensor x) const {
    for (const at::Tensor& weight : weights_) {
      x = at::conv2d(x, weight, {}, /*stride=*/2, /*padding=*/1);
      if (!weight.is_same(weights_.back())) x = at::group_norm(x, 4).relu();
    }
    return x.flatten(2).mean(2);
  }

  void learn(const at::Tensor& loss) {
    loss.backward();
    const at::NoGradGuard no_grad;
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      weights_[i].sub_(velocities_[i].mul_(0.9).add_(weights_[i].grad()), 0.01);
      weights_[i].mutable_grad().reset();
    }
  }

 private:
  std::vector<at::Tensor> weights_;
  std::vector<at::Tensor> velocities_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 3) throw lp::UsageError("usage: train PACK [EPOCHS]");
  const int epochs = argc > 2 ? std::stoi(argv[2]) : 10;
  const c10::Device device = at::hasCUDA() ? c10::kCUDA : c10::kCPU;

  const lp::Dataset data(argv[1], {.mode = lp::Mode::rgb});
  const lp::Transform transform{lp::RandomResizedCrop{.height = 32, .scale = {0.6, 1}},
                                lp::RandomHorizontalFlip{}, lp::Normalize{{0.5}, {0.25}}};
  lp::TorchLoader loader(data, {.batch_size = 32, .transform = transform}, {.device = device});

  at::manual_seed(0);
  Network network(std::ssize(data.schema().classes), device);
  for (int epoch = 0; epoch < epochs; ++epoch) {
    loader.set_epoch(epoch);
    double total = 0;
    for (const lp::TorchBatch& batch : loader) {
      const at::Tensor loss = at::cross_entropy_loss(network.scores(batch.images()), batch.labels);
      network.learn(loss);
      total += loss.item<double>();
    }
    std::cout << "epoch " << epoch << " on " << device << ": loss " << total / loader.size() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << "train: " << error.what() << '\n';
  return 1;
}
