[(identifier) (type_identifier) (package_identifier) (field_identifier)] @word
[(pointer_type) (parenthesized_expression) (parenthesized_type) (slice_expression) (type_elem)] @through
[(type_constraint) (literal_element)] @through
[(type_declaration) (var_declaration) (const_declaration)] @wrapper
[(expression_list)] @tuple
[(interpreted_string_literal) (raw_string_literal) (int_literal) (float_literal) (rune_literal)] @literal
[(variadic_argument)] @spread

[(block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)] @scope
[(expression_case) (type_case) (default_case) (communication_case)] @scope
(import_spec) @import
(package_clause (_) @name @rest (#match? @name "_test$")) @module

(type_spec name: (_) @name type: (struct_type)) @class
(type_spec name: (_) @name type: (interface_type)) @interface
(type_spec
  name: (_) @name
  type: [(type_identifier) (qualified_type) (generic_type) (pointer_type) (slice_type) (array_type) (map_type)
         (channel_type) (function_type) (parenthesized_type)] @underlying) @named
(type_alias name: (_) @name type: (_) @type) @alias
[(struct_type) (interface_type)] @shape
(interface_type (type_elem . (_) @base .))
(field_declaration !name type: (_) @base @embedded)
(field_declaration name: (_) @name @bind type: (_) @type)
(type_parameter_declaration name: (_) @name @generic type: (_) @type)
(method_declaration
  receiver: (_ (_ type: [(generic_type (type_arguments (_ (_) @name @generic)))
                         (pointer_type (generic_type (type_arguments (_ (_) @name @generic))))])))

(function_declaration name: (_) @name result: (_)? @result) @function
(method_declaration receiver: (_ (_ type: (_) @owner)) name: (_) @name result: (_)? @result) @function
(method_elem name: (_) @name result: (_)? @result) @function
(func_literal result: (_)? @result) @function
(function_type result: (_)? @result) @function
(parameter_declaration name: (_) @name @parameter type: (_) @type)
(parameter_declaration !name type: (_) @type) @parameter
(variadic_parameter_declaration name: (_)? @name type: (_) @type @rest) @parameter

(short_var_declaration left: (_) @name right: (_) @value) @bind
(receive_statement left: (_) @name right: (_) @value) @bind
(var_spec name: (_) @name @bind type: (_) @type)
(var_spec name: (_) @name !type value: (_) @value) @bind
(const_spec name: (_) @name @bind type: (_)? @type)
(range_clause left: (_ . (_) @name @bind) right: (_) @value @each)
(range_clause left: (_ (_) . (_) @name @bind) right: (_) @value @indexed)
(type_switch_statement alias: (_ (_) @name @bind) value: (_) @value)
(type_switch_statement alias: (_ (_) @name) (type_case type: (_) @type) @narrow)

(call_expression function: (_) @callee arguments: (_) @arguments) @call
(type_conversion_expression type: (generic_type type: (_) @callee)) @call
(composite_literal type: [(type_identifier) (qualified_type) (generic_type)] @callee) @new
(composite_literal type: (_) @type) @cast
(type_assertion_expression type: (_) @type) @cast
(type_conversion_expression type: (_) @type) @cast
(selector_expression operand: (_) @of field: (_) @name) @member
(qualified_type package: (_) @of name: (_) @name) @member
(index_expression operand: (_) @of) @index
(unary_expression operator: "<-" operand: (_) @of) @index
(unary_expression operator: ["&" "*"] operand: (_) @value) @either
(generic_type type: (_) @of type_arguments: (_) @arguments) @apply
(slice_type element: (_) @type) @list
(array_type element: (_) @type) @list
(implicit_length_array_type element: (_) @type) @list
(channel_type value: (_) @type) @list
(map_type key: (_) @type value: (_) @type) @list.map
(parameter_list) @tuple
(parameter_declaration type: (_) @type) @cast
