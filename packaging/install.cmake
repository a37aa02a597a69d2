# What `make install` and the packages hold. The layout under the prefix is fixed, since the program, datax.py and
# rowferry.pc find each other by relative paths.

configure_file(packaging/rowferry.pc.in rowferry.pc @ONLY)
install(TARGETS rowferry DESTINATION bin)
install(PROGRAMS packaging/datax.py DESTINATION share/rowferry/bin)
install(DIRECTORY include/rowferry DESTINATION include)
install(DIRECTORY DESTINATION lib/rowferry/plugins)
install(DIRECTORY examples DESTINATION share/rowferry USE_SOURCE_PERMISSIONS PATTERN *.so EXCLUDE)
install(FILES packaging/rowferry.service packaging/kubernetes-shards.yaml DESTINATION share/rowferry/examples)
install(DIRECTORY docs DESTINATION share/doc/rowferry)
install(FILES README.md README.zh-CN.md CHANGELOG.md CONTRIBUTING.md DESTINATION share/doc/rowferry)
install(FILES bench/README.md DESTINATION share/doc/rowferry/bench)
install(FILES ${PROJECT_BINARY_DIR}/rowferry.pc DESTINATION share/pkgconfig)
install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME rowferry)

# The manual's links lead to these folders as the source tree names them.
set(links ${PROJECT_BINARY_DIR}/doc-links)
file(MAKE_DIRECTORY ${links}/include)
file(CREATE_LINK ../../rowferry/examples ${links}/examples SYMBOLIC)
file(CREATE_LINK ../../rowferry/examples ${links}/packaging SYMBOLIC)
file(CREATE_LINK ../../../../include/rowferry ${links}/include/rowferry SYMBOLIC)
install(DIRECTORY ${links}/ DESTINATION share/doc/rowferry)

# Installs what the program prints when it is given the further arguments.
function(install_output path)
  get_filename_component(folder ${path} DIRECTORY)
  install(DIRECTORY DESTINATION ${folder})
  list(JOIN ARGN " " arguments)
  install(CODE "
    set(path \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${path}\")
    message(STATUS \"Installing: \${path}\")
    execute_process(COMMAND \"${CMAKE_COMMAND}\" -E env --unset=ROWFERRY_PLUGINS \"$<TARGET_FILE:rowferry>\" ${arguments}
      OUTPUT_FILE \"\${path}\" RESULT_VARIABLE status)
    if(status)
      message(FATAL_ERROR \"rowferry ${arguments} failed\")
    endif()
    execute_process(COMMAND chmod 644 \"\${path}\")
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${CMAKE_INSTALL_PREFIX}/${path}\")")
endfunction()
install_output(share/man/man1/rowferry.1 help --man)
install_output(share/rowferry/job.schema.json plugins --schema)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The Rowferry project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "data sync engine that runs DataX job files")
set(CPACK_PACKAGE_DESCRIPTION "Rowferry moves tables between databases, files, Kafka and Hudi, as one native program.")
set(CPACK_PACKAGE_FILE_NAME rowferry-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
# The libraries that are opened on first use leave no trace for dpkg-shlibdeps.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libbrotli1, libcurl4, libgssapi-krb5-2, liblz4-1, libmicrohttpd12, libodbc2, \
librdkafka1, libsnappy1v5, libssh-4, libuchardet0, python3")
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
