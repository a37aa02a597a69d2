cmake_minimum_required(VERSION 3.18)
project(rowferry VERSION 0.2.0 LANGUAGES C)

set(ROWFERRY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(ROWFERRY_LTO "Optimise the binary at link time, as for a release" OFF)
option(ROWFERRY_WERROR "Treat warnings as errors" ON)
option(ROWFERRY_OPTIONAL_LIBRARIES "The default of each WITH_<library> option" ON)
option(ROWFERRY_UNIT_TESTS "Build the unit tests" OFF)
option(ROWFERRY_FUZZERS "Build the fuzz targets; needs clang" OFF)

# Compiler

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla)
add_compile_definitions(_GNU_SOURCE ROWFERRY_VERSION="${PROJECT_VERSION}")
add_link_options(LINKER:--as-needed)
# Assertions stay on in all builds but the release.
if(NOT ROWFERRY_LTO)
  add_compile_options(-UNDEBUG)
endif()
if(ROWFERRY_WERROR)
  add_compile_options(-Werror)
endif()
if(ROWFERRY_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${ROWFERRY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ROWFERRY_SANITIZE})
endif()
if(ROWFERRY_FUZZERS)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

# Libraries

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/cli/main\\.c$")
set(core_libraries Threads::Threads m ${CMAKE_DL_LIBS})
set(missing_libraries "")

# Links a library if it is found and not switched off with -DWITH_<name>=OFF, and defines HAVE_<name> as 1 or 0.
# Further arguments name the folders and files under src/ that are left out without the library.
# A library that is only reached through base/shared_library.h gives its headers alone: --as-needed drops the rest.
macro(optional_library name module)
  option(WITH_${name} "Use ${module} if it is installed" ${ROWFERRY_OPTIONAL_LIBRARIES})
  if(WITH_${name})
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
  endif()
  if(WITH_${name} AND ${name}_FOUND)
    list(APPEND core_libraries PkgConfig::${name})
    add_compile_definitions(HAVE_${name}=1)
  else()
    message(NOTICE "Building without ${module}")
    list(APPEND missing_libraries ${module})
    add_compile_definitions(HAVE_${name}=0)
    foreach(left_out ${ARGN})
      list(FILTER core_sources EXCLUDE REGEX "/src/${left_out}(/|$)")
    endforeach()
  endif()
endmacro()

pkg_check_modules(REQUIRED_LIBRARIES REQUIRED IMPORTED_TARGET libcrypto libpcre2-8 zlib)
list(APPEND core_libraries PkgConfig::REQUIRED_LIBRARIES)
optional_library(KAFKA rdkafka messaging/kafka/client)
optional_library(CURL libcurl net/http.c net/kerberos.c net/mail.c storage/ftp storage/hdfs storage/s3
                 storage/remote/http_link.c)
optional_library(SSH libssh storage/sftp)
optional_library(GSSAPI krb5-gssapi)
list(REMOVE_ITEM core_libraries PkgConfig::GSSAPI) # It would add a search path to every start.
# GSSAPI_INCLUDE_DIRS has the folder of an -isystem flag only at the first configuration.
set_source_files_properties(src/net/kerberos.c PROPERTIES COMPILE_OPTIONS "${GSSAPI_CFLAGS}")
optional_library(EXPAT expat)
optional_library(YAML yaml-0.1)
optional_library(MYSQL libmariadb sql/drivers/mysql)
optional_library(POSTGRESQL libpq sql/drivers/postgresql)
optional_library(SQLITE sqlite3 sql/drivers/sqlite)
optional_library(ODBC odbc sql/drivers/odbc)
optional_library(ZSTD libzstd)
optional_library(SNAPPY snappy)
optional_library(LZ4 liblz4)
optional_library(BROTLI libbrotlienc)
optional_library(UCHARDET uchardet)

# Debian and others ship bzip2 with no pkg-config file.
option(WITH_BZIP2 "Use libbz2 if it is installed" ${ROWFERRY_OPTIONAL_LIBRARIES})
find_package(BZip2 QUIET)
if(WITH_BZIP2 AND BZIP2_FOUND)
  list(APPEND core_libraries BZip2::BZip2)
  add_compile_definitions(HAVE_BZIP2=1)
else()
  message(NOTICE "Building without libbz2")
  list(APPEND missing_libraries libbz2)
  add_compile_definitions(HAVE_BZIP2=0)
endif()

optional_library(MICROHTTPD libmicrohttpd)
if(WITH_MICROHTTPD AND MICROHTTPD_FOUND AND WITH_SQLITE AND SQLITE_FOUND AND WITH_CURL AND CURL_FOUND)
  file(GLOB pages CONFIGURE_DEPENDS src/serve/console/pages/*)
  add_custom_command(OUTPUT pages.c DEPENDS ${pages} cmake/embed.cmake
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/src/serve/console/pages -DOUTPUT=pages.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  list(APPEND core_sources ${PROJECT_BINARY_DIR}/pages.c)
  add_compile_definitions(HAVE_SERVE=1)
else()
  list(FILTER core_sources EXCLUDE REGEX "/src/serve/")
  set(without_serve ON)
  add_compile_definitions(HAVE_SERVE=0)
endif()

# The program

add_library(rowferry_core STATIC ${core_sources})
target_include_directories(rowferry_core PUBLIC include src)
target_link_libraries(rowferry_core PUBLIC ${core_libraries})

add_executable(rowferry src/cli/main.c)
target_link_libraries(rowferry rowferry_core)
# Plugins in shared libraries call the functions of include/rowferry, and can reach no others.
target_link_options(rowferry PRIVATE LINKER:--dynamic-list=${PROJECT_SOURCE_DIR}/cmake/exports.list)
list(JOIN missing_libraries ", " missing_libraries)
target_compile_definitions(rowferry PRIVATE ROWFERRY_MISSING_LIBRARIES="${missing_libraries}")

if(ROWFERRY_LTO AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  target_compile_options(rowferry_core PRIVATE -flto)
  target_compile_options(rowferry PRIVATE -flto)
  target_link_options(rowferry PRIVATE -flto=auto)
endif()

configure_file(packaging/datax.py datax/bin/datax.py COPYONLY)
include(packaging/install.cmake)

# Tests

if(ROWFERRY_UNIT_TESTS)
  enable_testing()
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS tests/unit/*_test.c)
  if(without_serve)
    list(FILTER unit_tests EXCLUDE REGEX "/tests/unit/serve/")
  endif()
  foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_include_directories(${name} PRIVATE tests/unit)
    target_link_libraries(${name} rowferry_core PkgConfig::CMOCKA)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
    add_test(NAME ${name} COMMAND ${name})
    # The label "engine" picks the threaded tests for ThreadSanitizer.
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(folder ${folder} NAME)
    set_tests_properties(${name} PROPERTIES LABELS ${folder} TIMEOUT 300)
  endforeach()
endif()

# Without clang they are only described, which is what clang-tidy needs.
file(GLOB fuzzers CONFIGURE_DEPENDS tests/fuzz/*_fuzz.c)
add_custom_target(fuzzers)
foreach(source ${fuzzers})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} rowferry_core)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY fuzz)
  add_dependencies(fuzzers ${name})
endforeach()

# What the tests build themselves, such as plugins from an installation. They are described here for clang-tidy.
add_library(outside_plugins OBJECT EXCLUDE_FROM_ALL examples/plugin/sequence.c examples/plugin/total.c
            tests/e2e/installed/defined.c tests/e2e/installed/echo.c tests/e2e/installed/probe.c
            tests/e2e/hudi/at_step.c)
target_include_directories(outside_plugins PRIVATE include)

# The benchmark's own programs

if(MYSQL_FOUND AND POSTGRESQL_FOUND)
  add_executable(bare_loop EXCLUDE_FROM_ALL bench/bare_loop.c)
  target_link_libraries(bare_loop PkgConfig::MYSQL PkgConfig::POSTGRESQL Threads::Threads)
  add_executable(measure EXCLUDE_FROM_ALL bench/measure.c)
  set_target_properties(bare_loop measure PROPERTIES RUNTIME_OUTPUT_DIRECTORY bench)
endif()
