# Defines tenuto::tenuto, and tenuto::runtime for exported functions alone.
get_filename_component(_tenuto_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

function(_tenuto_import target library)
  if(NOT TARGET ${target})
    add_library(${target} SHARED IMPORTED)
    set_target_properties(${target} PROPERTIES
      IMPORTED_LOCATION "${_tenuto_prefix}/lib/${library}"
      IMPORTED_SONAME "${library}"
      INTERFACE_COMPILE_FEATURES cxx_std_20
      INTERFACE_INCLUDE_DIRECTORIES "${_tenuto_prefix}/include")
  endif()
endfunction()

_tenuto_import(tenuto::tenuto libtenuto.so.0)
_tenuto_import(tenuto::runtime libtenuto_runtime.so.0)
