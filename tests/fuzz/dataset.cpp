#include "../../examples/fashion_mnist/dataset.hpp"

#include "fuzz.hpp"
#include "support/scratch_folder.hpp"

void consume(std::string_view input) {
  static const keyrail::test::ScratchFolder folder;
  // The first byte says how many belong to the file of labels.
  if (input.empty()) return;
  const std::string_view labels = input.substr(1, static_cast<unsigned char>(input[0]));
  folder.write("train-labels-idx1-ubyte", std::string(labels));
  folder.write("train-images-idx3-ubyte", std::string(input.substr(1 + labels.size())));
  const Dataset data = read_dataset(folder.path(), "train");
  require(data.images.size(0) == data.labels.size(0));
}
