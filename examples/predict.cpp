// usage: predict MODEL CLIP
#include <iostream>
#include <kinegraph/kinegraph.hpp>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const kinegraph::Recognizer recognizer(argv[1]);
  std::cout << recognizer.predict(argv[2]).label << '\n';
  return 0;
}
