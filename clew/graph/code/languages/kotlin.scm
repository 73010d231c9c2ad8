[(identifier) (this_expression) (super_expression)] @word
[(user_type) (qualified_identifier)] @path
[(parenthesized_expression) (nullable_type) (unary_expression) (variable_declaration)] @through
[(string_literal) (multiline_string_literal)] @literal.String
[(number_literal)] @literal
[(spread_expression)] @spread

[(block) (for_statement)] @scope
(import (qualified_identifier)) @import
(package_header (qualified_identifier) @name @rest) @module

(class_declaration "interface" name: (_) @name) @interface
(class_declaration "class" name: (_) @name) @class
(object_declaration name: (_) @name) @class
(object_literal (delegation_specifiers . (_ [(user_type) @type (_ (user_type) @type)])) (class_body) @class)
(type_alias (identifier) @name (user_type) @type) @alias
(class_declaration (delegation_specifiers (_ [(user_type) @base (_ . (user_type) @base)])))
(object_declaration (delegation_specifiers (_ [(user_type) @base (_ . (user_type) @base)])))
(type_parameter . (identifier) @name) @generic

(function_declaration name: (_) @name) @function
(function_declaration (function_value_parameters) . [(user_type) (nullable_type)] @result) @function
(function_declaration [(user_type) (nullable_type)] @anywhere name: (_)) @function
(secondary_constructor "constructor" @name @constructor) @function
(lambda_literal) @function
(function_body . (expression) @return)
(function_value_parameters (parameter . (identifier) @name (_) @type) @parameter)
(function_value_parameters (parameter_modifiers) @_m . (parameter) @rest @parameter (#eq? @_m "vararg"))
(lambda_parameters (variable_declaration . (identifier) @name (_)? @type) @parameter)

(class_parameter (identifier) @name . [(user_type) (nullable_type) (function_type)] @type) @bind
(property_declaration (variable_declaration . (identifier) @name (_)? @type)) @bind
(property_declaration (variable_declaration . (identifier) @name) "=" . (_) @value) @bind
(for_statement (variable_declaration . (identifier) @name @bind))

(call_expression . [(identifier) (navigation_expression)] @callee (value_arguments)? @arguments) @call
(constructor_invocation (user_type) @callee (value_arguments) @arguments) @new
(call_expression . (call_expression) @value (annotated_lambda)) @either
(navigation_expression . (_) @of (identifier) @name .) @member
(as_expression right: (_) @type) @cast
(value_argument (_) @value .) @either
