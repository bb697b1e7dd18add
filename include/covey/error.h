#pragma once

#include <stdexcept>

namespace covey {

/// The base of everything covey throws. The message names the cause and what was expected.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option or a model parameter is out of range.
class ParameterError : public Error {
 public:
  using Error::Error;
};

/// The data, or a file's content, cannot be used. Rows and columns of a matrix count from 0.
class DataError : public Error {
 public:
  using Error::Error;
};

/// The progress callback asked to stop.
class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted") {}
};

}  // namespace covey
