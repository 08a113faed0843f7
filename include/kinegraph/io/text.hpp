#pragma once

#include <iconv.h>
#include <simdjson.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "kinegraph/io/file.hpp"

namespace kinegraph {

inline constexpr std::int64_t kMaxTextBytes = 512 << 20;

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf", kNoBreakSpace = "\xc2\xa0";

/// Converts `bytes` to UTF-8. Accepts UTF-8, and UTF-16 with a byte-order mark, as Windows writes it.
inline std::string decode_text(std::string bytes) {
  if (!bytes.contains('\0') && simdjson::validate_utf8(bytes)) {
    return std::move(bytes.erase(0, bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  }
  const bool is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  const std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> converter(
      iconv_open("UTF-8", is_utf16 ? "UTF-16" : "UTF-8"), iconv_close);
  std::string result(bytes.size() * 3 / 2, '\0');
  char *in = bytes.data(), *out = result.data();
  std::size_t input_remaining = bytes.size(), output_remaining = result.size();
  iconv(converter.get(), &in, &input_remaining, &out, &output_remaining);
  result.resize(result.size() - output_remaining);
  if (input_remaining > 0 || result.contains('\0')) {
    const auto end = std::ranges::find(result, '\0');
    fail("line {} is not UTF-8 text; save the file as UTF-8", 1 + std::count(result.begin(), end, '\n'));
  }
  return result;
}

inline std::string read_text(const Path& path) { return decode_text(read_file(path, kMaxTextBytes)); }

/// Removes and returns the first line of `source`, including its terminator: LF, CR LF or CR.
inline std::string_view pop_line(std::string_view& source) {
  std::size_t end = 0;
  // Search in chunks, to bound the scan for a terminator that the file does not use.
  for (std::size_t found = source.npos; found == source.npos && end < source.size();) {
    const std::string_view chunk = source.substr(end, 256);
    found = std::min(chunk.find('\n'), chunk.find('\r'));
    end += found == source.npos ? chunk.size() : found + 1;
  }
  if (end > 0 && source.substr(end - 1).starts_with("\r\n")) ++end;
  return std::exchange(source, source.substr(end)).substr(0, end);
}

inline std::string replace_all(std::string_view source, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t position = 0; (position = source.find(from)) != source.npos;
       source.remove_prefix(position + from.size()))
    result.append(source.substr(0, position)) += to;
  return result += source;
}

inline std::string to_lower_case(std::string source) {
  for (char& character : source)
    character = character >= 'A' && character <= 'Z' ? static_cast<char>(character - 'A' + 'a') : character;
  return source;
}

inline std::string_view trim_whitespace(std::string_view cell) {
  const auto is_space = [](char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
  };

  while (!cell.empty() && (is_space(cell.front()) || cell.starts_with(kNoBreakSpace)))
    cell.remove_prefix(is_space(cell.front()) ? 1 : 2);
  while (!cell.empty() && (is_space(cell.back()) || cell.ends_with(kNoBreakSpace)))
    cell.remove_suffix(is_space(cell.back()) ? 1 : 2);
  return cell;
}

namespace detail {

/// Returns the composed form (NFC) of UTF-8 text.
inline std::string compose_unicode(std::string_view source) {
  utf8proc_uint8_t* composed = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(source.data()), std::ssize(source), &composed,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));  // NOLINT(*EnumCast*)
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> guard(composed, std::free);
  if (size < 0) fail("{:?} cannot be normalised: {}", source.substr(0, 40), utf8proc_errmsg(size));
  return {composed, composed + size};
}

/// Returns the runs of characters in valid UTF-8 that do not have Unicode's White_Space property.
inline std::vector<std::string_view> find_words(std::string_view source) {
  std::vector<std::string_view> words;
  bool is_in_word = false;
  for (std::size_t position = 0; position < source.size();) {
    utf8proc_int32_t character = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&source[position]),
                                       static_cast<utf8proc_ssize_t>(source.size() - position), &character);
    const auto category = utf8proc_category(character);
    const bool is_space = (character >= '\t' && character <= '\r') || character == 0x85 ||
                          (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
    if (!is_space && !is_in_word) words.push_back(source.substr(position, 0));
    if (!is_space) words.back() = {words.back().data(), words.back().size() + size};
    is_in_word = !is_space;
    position += size;
  }
  return words;
}

}  // namespace detail

/// Returns the form in which labels are compared: NFC, with no white space at either end, and with a space
/// for each no-break space. macOS decomposes accents in file names, while most editors compose them.
inline std::string normalize_label(std::string_view label) {
  const std::string composed = detail::compose_unicode(label);
  const auto words = detail::find_words(composed);
  if (words.empty()) return "";
  return replace_all({words.front().begin(), words.back().end()}, kNoBreakSpace, " ");
}

/// Splits `sentence` at runs of Unicode white space, and returns the words in NFC.
inline std::vector<std::string> split_words(std::string_view sentence) {
  const std::string composed = detail::compose_unicode(sentence);
  const auto words = detail::find_words(composed);
  return {words.begin(), words.end()};
}

}  // namespace kinegraph
